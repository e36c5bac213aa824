// Short ways to get the runtime's objects in a test. The harness releases them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hostnpu/hostnpu.h"
#include "runtime/task.h"
#include "support/harness.h"

namespace hostnpu::test {

using runtime::Access;
using runtime::Operand;

inline constexpr size_t kMiB = size_t{1} << 20;

// Sets device 0, and collects warnings where `warnings` finds them.
void open_device();
std::vector<std::string>& warnings();

char* device_memory(size_t bytes);
char* pinned_memory(size_t bytes);
aclrtStream new_stream();
aclrtEvent recorded_event(aclrtStream stream);

// These wait for no stream.
void upload(void* address, std::string_view text);
std::string download(const void* address, size_t bytes);

size_t resident_bytes();

Operand bytes_at(const void* address, size_t bytes, Access access);

using Body = std::function<void(std::span<std::byte* const>)>;
void launch(aclrtStream stream, const std::vector<Operand>& operands, Body body = {});

struct SeenFinding {
  hostnpuFindingKind kind;
  std::string message;
  uint64_t count;
};
std::vector<SeenFinding> findings();

// Holds a stream with a host function, until it is opened or destroyed.
class Gate {
 public:
  explicit Gate(aclrtStream stream);
  ~Gate() { open(); }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  void open();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hostnpu::test
