// A test harness small enough to need no dependency, under any compiler, sanitizer or emulator.
//
// Each test starts with no setting and no device, and may leave anything behind: the runtime is
// finalised after it. A failed check ends the test.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/text.h"

namespace hostnpu::test {

// std::source_location needs Clang 15.
struct Where {
  const char* file;
  int line;

  static Where current(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

bool add_test(const char* name, void (*body)()) noexcept;

// Runs the tests whose name contains each WORD, and starts with no -WORD.
bool run_tests(std::span<char* const> words);

// Finalises the runtime, and forgets the settings, findings and errors.
void reset_process();

// Takes the thread's error messages.
std::string recent_message();

[[noreturn]] void fail_test(const std::string& message, Where where);

inline void expect(bool holds, Where where = Where::current()) {
  if (!holds) fail_test("the condition is false", where);
}

template <class A, class B>
void expect_equal(const A& actual, const B& expected, Where where = Where::current()) {
  if (actual == static_cast<A>(expected)) return;
  fail_test(concat("got ", actual, ", expected ", expected), where);
}

void expect_contains(std::string_view text, std::string_view part, Where where = Where::current());

// Of a call of the C API.
void ok(int status, Where where = Where::current());
// The call must also leave a message, which must contain `part`.
void refused(int status, int expected, std::string_view part = "", Where where = Where::current());

// Until the end of the test.
void set_variable(const char* name, const char* value);

// Runs `body` in a forked child, and returns its wait status: 0 if every check held.
int in_child(void (*body)());

}  // namespace hostnpu::test

#define TEST(name)                                                                 \
  void name();                                                                     \
  [[maybe_unused]] const bool name##_added = hostnpu::test::add_test(#name, name); \
  void name()
