// Asks PyTorch's meta kernels what an operator's results will be like.
#pragma once

#include <ATen/core/stack.h>

#include <optional>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

struct MetaCall {
  torch::jit::Stack arguments;  // As the kernel left them.
  torch::jit::Stack results;
};

// Nothing if the sizes depend on the data, PyTorch has no formula for them, or the call is wrong.
std::optional<MetaCall> call_meta(const c10::OperatorHandle& op,
                                  c10::ArrayRef<c10::IValue> arguments);

}  // namespace hostnpu::backend
