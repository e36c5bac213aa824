#include "torch/host/conversions.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "torch/rules/per_operator.h"

namespace hostnpu::backend {
namespace {

using torch::jit::Stack;

void run_unchanged(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  op.redispatchBoxed(keys, &stack);
}

// For a kernel that has been set up to compute in `computed`, where the caller expects `wanted`.
void run_and_convert(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack,
                     c10::ScalarType computed, c10::ScalarType wanted) {
  if (!op.schema().arguments().back().is_out()) {
    op.redispatchBoxed(keys, &stack);
    stack[0] = stack[0].toTensor().to(wanted);
    return;
  }
  const at::Tensor out = stack.back().toTensor();
  stack.back() = out.new_empty({0}, computed);
  op.redispatchBoxed(keys, &stack);
  const at::Tensor result = stack[0].toTensor();
  stack[0] = out.resize_(result.sizes()).copy_(result);
}

// (self, bins, min, max)
void histc_of_integers(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  const c10::ScalarType dtype = stack[0].toTensor().scalar_type();
  if (!c10::isIntegralType(dtype, /*includeBool=*/false)) return run_unchanged(op, keys, stack);
  stack[0] = stack[0].toTensor().to(c10::kDouble);
  run_and_convert(op, keys, stack, c10::kDouble, dtype);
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
  run_and_convert(op, keys, stack, c10::kFloat, input_dtype);
}

}  // namespace

HostKernel host_kernel(const c10::OperatorHandle& op) {
  const std::string_view name = family_name(op.operator_name());
  if (name == "histc") return histc_of_integers;
  if (name == "_softmax" || name == "_log_softmax") return softmax_to_float;
  if (name == "_softmax_backward_data" || name == "_log_softmax_backward_data") {
    return softmax_backward_to_half;
  }
  return run_unchanged;
}

}  // namespace hostnpu::backend
