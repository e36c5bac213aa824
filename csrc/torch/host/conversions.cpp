#include "torch/host/conversions.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "torch/rules/boxed_tensors.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

using torch::jit::Stack;

// The CPU lacks float16 or bfloat16 in these, or in their backward forms.
constexpr std::string_view kLackingHalf[] = {
    "avg_pool3d",
    "_upsample_bilinear2d_aa",
    "_upsample_bicubic2d_aa",
    "multi_margin_loss",
    "multilabel_margin_loss",
    "polygamma",
    "round",
    "rrelu_with_noise",
};

void run_unchanged(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  op.redispatchBoxed(keys, &stack);
}

// Runs the kernel with `wide` copies of the arguments that are `narrow`, and converts back what it
// wrote or returned.
void run_widened(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack,
                 c10::ScalarType narrow, c10::ScalarType wide) {
  std::vector<std::pair<at::Tensor, at::Tensor>> written;  // Each copy and its original.
  for (size_t position = 0; position < stack.size(); ++position) {
    stack[position] = map_tensors(stack[position], [&](const at::Tensor& tensor) {
      if (tensor.scalar_type() != narrow) return tensor;
      at::Tensor copy = tensor.to(wide);
      if (is_written(op.schema().arguments()[position])) written.emplace_back(copy, tensor);
      return copy;
    });
  }
  op.redispatchBoxed(keys, &stack);
  for (const auto& [copy, original] : written) original.resize_(copy.sizes()).copy_(copy);
  for (c10::IValue& value : stack) {
    value = map_tensors(value, [&](const at::Tensor& result) {
      for (const auto& [copy, original] : written) {
        if (result.is_same(copy)) return original;
      }
      return result.scalar_type() == wide ? result.to(narrow) : result;
    });
  }
}

void half_as_float(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  const c10::ScalarType dtype =
      std::ranges::find_if(stack, &c10::IValue::isTensor)->toTensor().scalar_type();
  if (!c10::isReducedFloatingType(dtype)) return run_unchanged(op, keys, stack);
  run_widened(op, keys, stack, dtype, c10::kFloat);
}

// (self, bins, min, max)
void histc_of_integers(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  const c10::ScalarType dtype = stack[0].toTensor().scalar_type();
  if (!c10::isIntegralType(dtype, /*includeBool=*/false)) return run_unchanged(op, keys, stack);
  run_widened(op, keys, stack, dtype, c10::kDouble);
}

// (self, dim, half_to_float)
void softmax_to_float(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  if (stack[2].toBool() && c10::isReducedFloatingType(stack[0].toTensor().scalar_type())) {
    stack[0] = stack[0].toTensor().to(c10::kFloat);
    stack[2] = false;
  }
  run_unchanged(op, keys, stack);
}

// (grad_output, output, dim, input_dtype)
void softmax_backward_to_half(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                              Stack& stack) {
  const c10::ScalarType input_dtype = stack[3].toScalarType();
  if (stack[0].toTensor().scalar_type() != c10::kFloat ||
      !c10::isReducedFloatingType(input_dtype)) {
    return run_unchanged(op, keys, stack);
  }
  stack[3] = c10::kFloat;
  run_widened(op, keys, stack, input_dtype, c10::kFloat);
}

// (self, other, reduce). The kernel keeps the indices that its backward reads only if an argument
// requires a gradient, which an alias never does.
void sparse_reduce_with_indices(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                                Stack& stack) {
  const at::Tensor other = stack[1].toTensor();
  if (other.is_floating_point() && !other.is_inference()) {
    stack[1] = other.detach().set_requires_grad(true);
  }
  const c10::AutoGradMode enabled(true);
  run_unchanged(op, keys, stack);
}

}  // namespace

HostKernel host_kernel(const c10::OperatorHandle& op) {
  const std::string_view name = base_name(op.operator_name());
  if (name == "histc") return histc_of_integers;
  if (name == "_sparse_mm_reduce_impl") return sparse_reduce_with_indices;
  if (name == "_softmax" || name == "_log_softmax") return softmax_to_float;
  if (name == "_softmax_backward_data" || name == "_log_softmax_backward_data") {
    return softmax_backward_to_half;
  }
  const auto is_prefix = [&](std::string_view base) { return name.starts_with(base); };
  return std::ranges::any_of(kLackingHalf, is_prefix) ? half_as_float : run_unchanged;
}

}  // namespace hostnpu::backend
