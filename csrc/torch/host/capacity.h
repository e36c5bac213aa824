// Stops a CPU kernel before it computes a result that the device has no room for.
#pragma once

#include <ATen/core/ivalue.h>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

// Most results are allocated on the device before their kernel runs. The other kernels allocate
// their own on the host, and asking each for its sizes first would cost more than many of them do.
// So while this object lives, the CPU allocator tells it of the thread's large requests. Only one
// that exceeds the device's free memory makes it ask, to tell a result from the kernel's scratch,
// which does not count.
class CapacityWatch {
 public:
  // `arguments` are the device's, and must outlive the watch.
  CapacityWatch(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
                c10::DeviceIndex device);
  ~CapacityWatch();
  CapacityWatch(const CapacityWatch&) = delete;
  CapacityWatch& operator=(const CapacityWatch&) = delete;

  // Throws c10::OutOfMemoryError if the results do not fit.
  void on_request(size_t bytes);

 private:
  const c10::OperatorHandle& op_;
  c10::ArrayRef<c10::IValue> arguments_;
  c10::DeviceIndex device_;
  CapacityWatch* outer_;
};

}  // namespace hostnpu::backend
