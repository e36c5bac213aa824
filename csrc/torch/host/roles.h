// What each argument of an operator is to the host route.
#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <vector>

#include "torch/host/aliases.h"
#include "torch/host/conversions.h"

namespace hostnpu::backend {

enum class Role {
  Read,
  Written,
  Out,
  // Batch normalisation writes these in training, although its schema does not say so.
  RunningStatistic,
  Device,
  Generator,
};

struct HostOperator {
  // The result is never destroyed.
  static const HostOperator& of(const c10::OperatorHandle& op);

  hostnpuAccess access(size_t position, c10::ArrayRef<c10::IValue> arguments) const;

  // The arguments for the CPU's kernel. Draws from the device's generator if the operator has one.
  torch::jit::Stack host_arguments(c10::ArrayRef<c10::IValue> arguments, c10::DeviceIndex device,
                                   Aliases& aliases) const;

  HostKernel kernel;
  std::optional<int> training;
  std::vector<Role> roles;
  bool is_launch;
  // The host needs a value or a size from the device, so a card would wait for the stream.
  bool synchronises;

 private:
  explicit HostOperator(const c10::OperatorHandle& op);
};

}  // namespace hostnpu::backend
