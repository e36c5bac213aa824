// Variants that libraries choose on any accelerator, and that the CPU's kernels refuse.
#pragma once

#include <ATen/core/stack.h>
#include <c10/core/DispatchKeySet.h>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

// Runs an operator on a stack that holds its arguments alone, as CPU tensors.
using HostKernel = void (*)(const c10::OperatorHandle&, c10::DispatchKeySet, torch::jit::Stack&);

// The CPU's kernel, with a conversion around it if `op` has such a variant.
HostKernel host_kernel(const c10::OperatorHandle& op);

// A card gives such a call to the CPU's kernel as it is. If that lacks its half type, this fails in
// strict mode, and otherwise reports a finding and runs `kernel`.
void run_as_fallback(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                     torch::jit::Stack& stack, HostKernel kernel);

// Whether the operators of this base name give only values that they were given.
bool only_moves_values(std::string_view base);

}  // namespace hostnpu::backend
