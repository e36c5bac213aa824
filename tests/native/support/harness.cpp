#include "support/harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "hostnpu/hostnpu.h"

namespace hostnpu::test {
namespace {

using Test = std::pair<std::string_view, void (*)()>;

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

bool passes(const Test& test) {
  try {
    test.second();
    return true;
  } catch (const std::exception& error) {
    std::cerr << "FAILED " << test.first << "\n  " << error.what() << '\n';
    return false;
  }
}

}  // namespace

// HOSTNPU_ISA stays, to run the whole program on another ISA.
void reset_process() {
  aclFinalize();
  hostnpuClearFindings();
  hostnpuSetClient(nullptr);
  aclGetRecentErrMsg();
  aclrtGetLastError(ACL_RT_THREAD_LEVEL);
  for (const char* name :
       {"HOSTNPU_CHIP", "HOSTNPU_DEVICES", "HOSTNPU_MEMORY", "HOSTNPU_STRICT", "HOSTNPU_CHECK",
        "HOSTNPU_DRY", "HOSTNPU_NUMERICS", "HOSTNPU_EXCUSE", "ASCEND_RT_VISIBLE_DEVICES"}) {
    unsetenv(name);
  }
  static const std::string isa = [] {
    const char* const given = std::getenv("HOSTNPU_ISA");
    return given != nullptr ? given : "";
  }();
  setenv("HOSTNPU_ISA", isa.c_str(), 1);
}

std::string recent_message() {
  const char* const message = aclGetRecentErrMsg();
  return message != nullptr ? message : "";
}

bool add_test(const char* name, void (*body)()) noexcept {
  tests().emplace_back(name, body);
  return true;
}

bool run_tests(std::span<char* const> words) {
  int passed = 0;
  int failed = 0;
  for (const Test& test : tests()) {
    const auto selects = [&](std::string_view word) {
      return word.starts_with('-') ? !test.first.starts_with(word.substr(1))
                                   : test.first.find(word) != word.npos;
    };
    if (!std::ranges::all_of(words, selects)) continue;
    reset_process();
    ++(passes(test) ? passed : failed);
  }
  reset_process();
  std::cout << passed << " passed, " << failed << " failed, "
            << std::ssize(tests()) - passed - failed << " not selected\n";
  return failed == 0 && passed > 0;
}

void fail_test(const std::string& message, Where where) {
  throw std::runtime_error(concat(where.file, ':', where.line, ": ", message));
}

void expect_contains(std::string_view text, std::string_view part, Where where) {
  if (text.find(part) == text.npos) fail_test(concat('"', text, "\" lacks \"", part, '"'), where);
}

void ok(int status, Where where) {
  if (status != 0) fail_test(concat("status ", status, ": ", recent_message()), where);
}

void refused(int status, int expected, std::string_view part, Where where) {
  const std::string message = recent_message();
  if (status != expected) {
    fail_test(concat("status ", status, ", expected ", expected, ": ", message), where);
  }
  if (message.empty()) fail_test("the failure left no message", where);
  expect_contains(message, part, where);
}

void set_variable(const char* name, const char* value) { setenv(name, value, 1); }

int in_child(void (*body)()) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(passes({"in a child", body}) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace hostnpu::test
