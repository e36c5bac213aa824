#include "torch/host/meta.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "torch/rules/boxed_tensors.h"

namespace hostnpu::backend {
namespace {

at::Tensor to_meta(const at::Tensor& tensor) {
  // A CPU tensor without axes stands for a number, whose value may matter.
  if (tensor.is_cpu() && tensor.dim() == 0) return tensor;
  return at::detail::empty_strided_meta(tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

}  // namespace

std::optional<MetaCall> call_meta(const c10::OperatorHandle& op,
                                  c10::ArrayRef<c10::IValue> arguments) {
  MetaCall call;
  try {
    for (const c10::IValue& argument : arguments) {
      call.arguments.push_back(argument.isDevice()      ? c10::Device(c10::kMeta)
                               : argument.isGenerator() ? c10::IValue()
                                                        : map_tensors(argument, to_meta));
    }
    call.results = call.arguments;
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::Meta), &call.results);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return call;
}

}  // namespace hostnpu::backend
