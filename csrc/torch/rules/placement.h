// Which arguments of an operator may stay on the CPU.
#pragma once

#include <ATen/core/Tensor.h>

namespace c10 {
struct Argument;
class OperatorHandle;
}  // namespace c10

namespace hostnpu::backend {

enum class Placement {
  Device,          // The call's device.
  DeviceOrScalar,  // Or the CPU, if the tensor has no axes.
  DeviceOrCpu,
  Anywhere,
};

// PyTorch's fallback moves every tensor to the CPU, and the results to where the first one is.
// This gives the position of that one, or of the list that it starts.
std::optional<size_t> leading_operand(const c10::OperatorHandle& op);

Placement placement_of(const c10::OperatorHandle& op, const c10::Argument& argument);

// Whether `tensor`, which is not on the call's device, is accepted all the same.
inline bool is_exempt(const at::Tensor& tensor, Placement placement) {
  if (placement == Placement::Anywhere) return true;
  if (placement == Placement::Device || !tensor.is_cpu()) return false;
  return placement == Placement::DeviceOrCpu || tensor.dim() == 0;
}

[[noreturn]] void refuse_device(const c10::OperatorHandle& op, const c10::Argument& argument,
                                c10::Device found, c10::Device expected);

}  // namespace hostnpu::backend
