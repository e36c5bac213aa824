// Tensors on the device, which notice a kernel that strays outside them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "aclnn/acl_meta.h"
#include "base/dtype.h"
#include "support/harness.h"

namespace hostnpu::test {

using Ints = std::vector<int64_t>;
using Values = std::vector<double>;
using Bytes = std::vector<std::byte>;

// Device memory between two guards. A write to them fails the test at the next download. Device
// memory is mapped and not allocated, so the address sanitizer must be told of them to see a read.
class GuardedMemory {
 public:
  explicit GuardedMemory(size_t size);
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  void* address() const;
  size_t size() const { return size_; }
  void upload(std::span<const std::byte> bytes);
  Bytes download() const;

 private:
  void set_poisoned(bool poisoned) const;

  size_t size_;
  char* allocation_;
  std::byte* host_ = nullptr;
};

struct Layout {
  DType dtype;
  Ints shape;
  Ints strides{};  // Empty if contiguous.
  int64_t offset = 0;
  aclFormat format = ACL_FORMAT_ND;

  // Where each element lies, in row-major order.
  Ints positions() const;
  // These two are held at INT64_MAX.
  int64_t elements() const;
  int64_t bytes() const;

  // The same tensor with its axes stored in reverse, gaps between its elements, and an offset.
  Layout scattered() const;

  aclTensor* describe(void* address) const;
};

class DeviceTensor {
 public:
  // `values` are repeated as often as needed.
  explicit DeviceTensor(Layout layout, const Values& values = {});

  operator aclTensor*() const { return descriptor_.get(); }
  GuardedMemory& memory() { return memory_; }
  Values values() const;

 private:
  Layout layout_;
  GuardedMemory memory_;
  std::shared_ptr<aclTensor> descriptor_;
};

// Gives a workspace of exactly the size asked for, and waits for the launch.
using SecondPhase = int (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);
int launch_and_wait(SecondPhase second, uint64_t workspace_size, aclOpExecutor* executor,
                    aclrtStream stream = nullptr, std::byte stale = std::byte{0xA5});

template <class... Parameters, class... Arguments>
void run_phases(aclrtStream stream, int (*first)(Parameters...), SecondPhase second,
                const Arguments&... arguments) {
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  ok(first(arguments..., &workspace_size, &executor));
  ok(launch_and_wait(second, workspace_size, executor, stream));
}

}  // namespace hostnpu::test

#define RUN_ON(stream, name, ...) run_phases(stream, name##GetWorkspaceSize, name, __VA_ARGS__)
#define RUN(name, ...) RUN_ON(nullptr, name, __VA_ARGS__)
