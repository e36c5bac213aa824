// The state of a fuzzed program, and the arguments that its calls draw from it.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <vector>

#include "choices.h"
#include "hostnpu/operators.h"
#include "support/fixtures.h"

namespace hostnpu::test {

enum Kind : uint8_t {
  kStream,
  kEvent,
  kContext,
  kMemory,
  kPhysical,
  kTrace,
  kGraph,
  kTaskGroup,
  kTask,
  kHold,
  kCommunicator,
  kTensor,
  kList,
  kScalar,
  kScalarList,
  kIntArray,
  kFloatArray,
  kBoolArray,
  kExecutor,
  kKinds
};

// Any memory that the runtime does not know is taken for the host's, so copies must stay this
// small.
inline constexpr size_t kHostBytes = 1 << 16;

// Converts to whichever type the parameter has.
struct Handle {
  void* value;
  template <class T>
  operator T*() const {
    return static_cast<T*>(value);
  }
};

struct Number {
  int64_t value;
  template <class T>
  operator T() const {
    return static_cast<T>(value);
  }
};

// Points to room for any result, or is null.
using Result = Handle;

struct Axes {
  size_t rank = 0;
  std::array<int64_t, 4> shape{};
  std::array<int64_t, 4> strides{};
};

class Program {
 public:
  explicit Program(Choices& choices) : choices_(choices) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // Makes some of each thing, which spares the fuzzer from finding out how.
  void start();

  Choices& choices() { return choices_; }

  Number number() { return {choices_.integer()}; }
  Number below(int count) { return {choices_.below(count)}; }
  Number granules() { return {choices_.one_in(8) ? choices_.integer() : choices_.below(4) << 21}; }
  // The arenas never unmap, so a size is small or else past every limit.
  Number size() {
    const int64_t bytes = choices_.integer();
    return {bytes > (4 << 20) && bytes <= (int64_t{1} << 40) ? 4 << 20 : bytes};
  }
  Number count() { return {choices_.integer() & int64_t{kHostBytes - 1}}; }
  Result result() { return {choices_.one_in(16) ? nullptr : room_.data()}; }

  // Destroyed handles stay in the lists.
  Handle pick(Kind kind) {
    if (choices_.one_in(32)) return {std::bit_cast<void*>(choices_.integer())};
    if (choices_.one_in(32)) kind = static_cast<Kind>(choices_.below(kKinds));
    return {choices_.item_of(made_.at(kind))};
  }
  Handle stream() { return pick(kStream); }
  Handle event() { return pick(kEvent); }

  Handle address() {
    char* const start = static_cast<char*>(choices_.item_of(made_[kMemory]));
    return {start == nullptr || !choices_.one_in(2) ? start : start + (count().value & 1023)};
  }
  Handle host() { return {host_.data()}; }
  Handle any_address() { return choices_.one_in(4) ? host() : address(); }
  const char* text(std::initializer_list<const char*> texts) {
    return choices_.one_in(8) ? choices_.one_of<const char*>({nullptr, "", "\xFF"})
                              : choices_.one_of(texts);
  }
  // The only file that a program can write is /dev/null.
  const char* path() { return choices_.one_of<const char*>({"/dev/null", "", nullptr}); }

  // Where a function is to put a new handle.
  template <class T = void>
  T** make(Kind kind) {
    return reinterpret_cast<T**>(&made_.at(kind).emplace_back());
  }

  int keep(Kind kind, void* handle) {
    made_.at(kind).push_back(handle);
    return 0;
  }

  // This thread runs the callbacks, so it must do that before it waits for a stream.
  static void run_callbacks() {
    while (aclrtProcessReport(0) == 0) continue;
  }

  // For state that outlasts aclFinalize, and so would reach the next input.
  void at_end(std::function<void()> undo) { undoings_.push_back(std::move(undo)); }

  // Some elements of a row-major layout, mostly.
  Axes axes();
  aclDataType dtype() { return choices_.one_in(4) ? below(kDTypeSlots + 2) : Number{ACL_FLOAT}; }

  // Two of them, valid until the next call.
  const hostnpuOperand* operands();
  size_t operand_count() { return choices_.one_of({1, 2, 0}); }

 private:
  Choices& choices_;
  std::array<std::vector<void*>, kKinds> made_ = [] {
    std::array<std::vector<void*>, kKinds> lists;
    lists.fill({nullptr});
    return lists;
  }();
  std::vector<char> host_ = std::vector<char>(kHostBytes);
  std::array<uint64_t, 1024> room_{};
  std::vector<std::function<void()>> undoings_;
  std::array<Axes, 2> axes_{};
  std::vector<hostnpuOperand> operands_;
};

// A call's text, and a function that makes it and gives its status.
using Action = std::pair<const char*, int (*)(Program&)>;

#define CALL(...) {#__VA_ARGS__, [](Program& p [[maybe_unused]]) -> int { return __VA_ARGS__; }}
#define WAIT(...) CALL(Program::run_callbacks(), __VA_ARGS__)
// For a function that has no status.
#define ONLY_CALL(...) CALL(static_cast<void>(__VA_ARGS__), 0)

std::vector<Action> runtime_actions();
std::vector<Action> graph_actions();
std::vector<Action> client_actions();
std::vector<Action> object_actions();
std::vector<Action> collective_actions();

}  // namespace hostnpu::test
