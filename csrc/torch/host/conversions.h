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

}  // namespace hostnpu::backend
