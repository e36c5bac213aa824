// Operators outside aten, such as torchvision's, of whose CPU kernels we know only the schema.
#pragma once

#include <ATen/core/stack.h>
#include <c10/core/DispatchKeySet.h>

#include "torch/rules/modes.h"

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

// The route switches autocast off before it runs a kernel. This remembers that it was on.
using CalledUnderAutocast = Scope<struct CalledUnderAutocastTag>;

// Runs the CPU's kernel on a stack that holds its arguments alone, as CPU tensors. The kernel gets
// copies, as on a card: it may keep an argument, and an alias would outlive its memory.
void run_foreign(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack& stack);

}  // namespace hostnpu::backend
