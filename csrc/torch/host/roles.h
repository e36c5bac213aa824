// What each argument of an operator is to the host route.
#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <vector>

#include "torch/device/generator.h"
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

// The CPU's generator for one call.
at::Generator scratch_generator(RandomState state);

struct HostOperator {
  // The result is never destroyed.
  static const HostOperator& of(const c10::OperatorHandle& op);

  // The host needs a value or a size from the device, so a card would wait for the stream.
  bool waits(c10::ArrayRef<c10::IValue> arguments) const;

  // The sizes of the results do, or a result is a number.
  bool depends_on_values(c10::ArrayRef<c10::IValue> arguments) const;

  // Whether a card would run this very call on the CPU.
  bool is_fallback() const;

  // Runs the CPU's kernel on a stack that holds its arguments alone.
  void run(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack& stack,
           bool as_fallback = false) const;

  hostnpuAccess access(size_t position, c10::ArrayRef<c10::IValue> arguments) const;

  // The arguments for the CPU's kernel. If the operator takes a generator, this fills `draw`.
  torch::jit::Stack host_arguments(c10::ArrayRef<c10::IValue> arguments, c10::DeviceIndex device,
                                   Aliases& aliases, Draw& draw) const;

  std::vector<Role> roles;
  bool is_launch;
  bool gives_contiguous;

 private:
  bool is_foreign_;
  HostKernel kernel_;
  std::optional<int> training_;
  std::optional<int> output_size_;  // An argument that spares the wait.
  std::optional<int> masks_;        // Indices, which need a wait only if one is a mask.
  bool always_waits_;
  bool waits_if_called_directly_;  // And not as a part of what is one operator on a card.
  bool falls_back_;
  bool computes_;
  bool limits_integers_;
  bool is_pointwise_;
  bool adds_product_;

  explicit HostOperator(const c10::OperatorHandle& op);
};

}  // namespace hostnpu::backend
