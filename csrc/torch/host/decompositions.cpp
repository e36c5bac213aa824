#include "torch/host/decompositions.h"

#include <ATen/OpMathType.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/batch_norm_elemt.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/var_mean.h>
#include <ATen/ops/zeros_like.h>
#include <torch/library.h>

#include "torch/rules/chip_rules.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

// An absent tensor comes as no value or as an undefined one. This gives null for both.
const Tensor* given(const OptionalTensor& tensor) {
  return tensor && tensor->defined() ? &*tensor : nullptr;
}

Tensor with_bias(const Tensor& gates, const OptionalTensor& bias) {
  return given(bias) ? gates.add(*given(bias)) : gates;
}

// The workspace holds the four gates after their activations.
std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& input_gates, const Tensor& hidden_gates,
                                             const Tensor& cx, const OptionalTensor& input_bias,
                                             const OptionalTensor& hidden_bias) {
  static const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::_thnn_fused_lstm_cell", "");
  torch::jit::Stack arguments{input_gates, hidden_gates, cx, input_bias, hidden_bias};
  for (const BoundRule& rule : ChipRules::of(op).call_rules()) {
    if (!InsideKernel::active() && rule.matches(arguments)) rule.takes_effect(arguments);
  }
  const Tensor workspace =
      with_bias(input_gates, input_bias).add(with_bias(hidden_gates, hidden_bias));
  const std::vector<Tensor> gates = workspace.unsafe_chunk(4, 1);
  const Tensor input = gates[0].sigmoid_();
  const Tensor forget = gates[1].sigmoid_();
  const Tensor cell = gates[2].tanh_();
  const Tensor output = gates[3].sigmoid_();
  const Tensor cy = forget.mul(cx).addcmul_(input, cell);
  return {output.mul(cy.tanh()), cy, workspace};
}

// Returns the gradients of the gates, of cx and of either bias.
std::tuple<Tensor, Tensor, Tensor> lstm_cell_backward(const OptionalTensor& grad_hy,
                                                      const OptionalTensor& grad_cy,
                                                      const Tensor& cx, const Tensor& cy,
                                                      const Tensor& workspace, bool has_bias) {
  if (!given(grad_hy) && !given(grad_cy)) return {};
  const std::vector<Tensor> gates = workspace.unsafe_chunk(4, 1);
  const Tensor& input = gates[0];
  const Tensor& forget = gates[1];
  const Tensor& cell = gates[2];
  const Tensor& output = gates[3];
  const Tensor grad_h = given(grad_hy) ? *given(grad_hy) : at::zeros_like(cy);
  const Tensor squashed = cy.tanh();
  const Tensor grad_c = with_bias(at::tanh_backward(grad_h.mul(output), squashed), grad_cy);
  const Tensor grad_gates = at::cat(
      {at::sigmoid_backward(grad_c.mul(cell), input), at::sigmoid_backward(grad_c.mul(cx), forget),
       at::tanh_backward(grad_c.mul(input), cell),
       at::sigmoid_backward(grad_h.mul(squashed), output)},
      1);
  return {grad_gates, grad_c.mul(forget), has_bias ? grad_gates.sum(0) : Tensor()};
}

// The workspace holds the reset, update and new gates, hx, and the hidden share of the new gate.
std::tuple<Tensor, Tensor> gru_cell(const Tensor& input_gates, const Tensor& hidden_gates,
                                    const Tensor& hx, const OptionalTensor& input_bias,
                                    const OptionalTensor& hidden_bias) {
  const std::vector<Tensor> input = with_bias(input_gates, input_bias).unsafe_chunk(3, 1);
  const std::vector<Tensor> hidden = with_bias(hidden_gates, hidden_bias).unsafe_chunk(3, 1);
  const Tensor reset = input[0].add(hidden[0]).sigmoid_();
  const Tensor update = input[1].add(hidden[1]).sigmoid_();
  const Tensor fresh = input[2].addcmul(reset, hidden[2]).tanh_();
  return {fresh.addcmul(update, hx.sub(fresh)), at::cat({reset, update, fresh, hx, hidden[2]}, 1)};
}

// Returns the gradients of the input gates, the hidden gates, hx and the two biases.
std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> gru_cell_backward(const Tensor& grad_hy,
                                                                     const Tensor& workspace,
                                                                     bool has_bias) {
  const std::vector<Tensor> saved = workspace.unsafe_chunk(5, 1);
  const Tensor& reset = saved[0];
  const Tensor& update = saved[1];
  const Tensor& fresh = saved[2];
  const Tensor& hx = saved[3];
  const Tensor& hidden_fresh = saved[4];
  const Tensor grad_hx = grad_hy.mul(update);
  const Tensor grad_fresh = at::tanh_backward(grad_hy.sub(grad_hx), fresh);
  const Tensor grad_update = at::sigmoid_backward(grad_hy.mul(hx.sub(fresh)), update);
  const Tensor grad_reset = at::sigmoid_backward(grad_fresh.mul(hidden_fresh), reset);
  const Tensor grad_input = at::cat({grad_reset, grad_update, grad_fresh}, 1);
  const Tensor grad_hidden = at::cat({grad_reset, grad_update, grad_fresh.mul(reset)}, 1);
  return {grad_input, grad_hidden, grad_hx, has_bias ? grad_input.sum(0) : Tensor(),
          has_bias ? grad_hidden.sum(0) : Tensor()};
}

// SyncBatchNorm works in steps, between which the processes exchange sums. Channels are axis 1,
// and statistics are float32 for half precision.

Tensor widened(const Tensor& tensor) { return tensor.to(at::toOpMathType(tensor.scalar_type())); }

c10::DimVector all_but_channels(const Tensor& input) {
  c10::DimVector axes{0};
  for (int64_t axis = 2; axis < input.dim(); ++axis) axes.push_back(axis);
  return axes;
}

Tensor along_channels(const Tensor& values, const Tensor& input) {
  c10::DimVector shape(input.dim() - 1, 1);
  shape[0] = input.size(1);
  return values.reshape(shape);
}

Tensor channel_scale(const Tensor& invstd, const OptionalTensor& weight, const Tensor& input) {
  return along_channels(given(weight) ? invstd.mul(*given(weight)) : invstd, input);
}

std::tuple<Tensor, Tensor> batch_norm_stats(const Tensor& input, double eps) {
  const auto [variance, mean] =
      at::var_mean(widened(input), all_but_channels(input), /*unbiased=*/false);
  return {mean, variance.add(eps).rsqrt()};
}

// `means` and `invstds` have a row for each process, and `counts` an element.
std::tuple<Tensor, Tensor> batch_norm_gather_stats(const Tensor& /*input*/, const Tensor& means,
                                                   const Tensor& invstds,
                                                   const OptionalTensor& running_mean,
                                                   const OptionalTensor& running_var,
                                                   double momentum, double eps,
                                                   const Tensor& counts) {
  const Tensor weights = widened(counts).unsqueeze(1);
  const Tensor total = weights.sum();
  const Tensor mean = means.mul(weights).sum(0).div(total);
  const Tensor squares = invstds.pow(-2).sub(eps).add(means.sub(mean).square()).mul(weights).sum(0);
  if (given(running_mean)) given(running_mean)->mul_(1 - momentum).add_(mean, momentum);
  if (given(running_var)) {
    given(running_var)->mul_(1 - momentum).add_(squares.div(total.sub(1)), momentum);
  }
  return {mean.to(means.scalar_type()),
          squares.div(total).add(eps).rsqrt().to(means.scalar_type())};
}

Tensor batch_norm_elemt(const Tensor& input, const OptionalTensor& weight,
                        const OptionalTensor& bias, const Tensor& mean, const Tensor& invstd,
                        double /*eps*/) {
  const Tensor result =
      input.sub(along_channels(mean, input)).mul_(channel_scale(invstd, weight, input));
  if (given(bias)) result.add_(along_channels(*given(bias), input));
  return result.to(input.scalar_type());
}

Tensor& batch_norm_elemt_out(const Tensor& input, const OptionalTensor& weight,
                             const OptionalTensor& bias, const Tensor& mean, const Tensor& invstd,
                             double eps, Tensor& out) {
  const Tensor result = at::batch_norm_elemt(input, weight, bias, mean, invstd, eps);
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

// Returns the sums of `grad` and of its product with the centred input, and the gradients of the
// weight and the bias.
std::tuple<Tensor, Tensor, Tensor, Tensor> batch_norm_backward_reduce(
    const Tensor& grad, const Tensor& input, const Tensor& mean, const Tensor& invstd,
    const OptionalTensor& weight, bool /*wants_input*/, bool wants_weight, bool wants_bias) {
  const c10::DimVector axes = all_but_channels(input);
  const Tensor sum = widened(grad).sum(axes);
  const Tensor centred_sum = input.sub(along_channels(mean, input)).mul_(grad).sum(axes);
  const c10::ScalarType dtype = (given(weight) ? *given(weight) : sum).scalar_type();
  return {sum, centred_sum, wants_weight ? centred_sum.mul(invstd).to(dtype) : Tensor(),
          wants_bias ? sum.to(dtype, /*non_blocking=*/false, /*copy=*/true) : Tensor()};
}

Tensor batch_norm_backward_elemt(const Tensor& grad, const Tensor& input, const Tensor& mean,
                                 const Tensor& invstd, const OptionalTensor& weight,
                                 const Tensor& sum, const Tensor& centred_sum,
                                 const Tensor& counts) {
  const Tensor total = counts.sum();
  const Tensor slope = along_channels(centred_sum.mul(invstd.square()).div(total), input);
  return grad.sub(along_channels(sum.div(total), input))
      .sub_(input.sub(along_channels(mean, input)).mul_(slope))
      .mul_(channel_scale(invstd, weight, input))
      .to(input.scalar_type());
}

// This answer keeps TransformerEncoder off the path that needs nested tensors.
bool mask_is_left_aligned(const Tensor& /*input*/, const Tensor& /*mask*/) { return false; }

template <class Kernel>
void add(torch::Library& aten, const char* name, Kernel kernel) {
  aten.impl(name, torch::dispatch(c10::DispatchKey::PrivateUse1, kernel));
}

}  // namespace

void register_decompositions(torch::Library& aten) {
  add(aten, "aten::_thnn_fused_lstm_cell", lstm_cell);
  add(aten, "aten::_thnn_fused_lstm_cell_backward_impl", lstm_cell_backward);
  add(aten, "aten::_thnn_fused_gru_cell", gru_cell);
  add(aten, "aten::_thnn_fused_gru_cell_backward", gru_cell_backward);
  add(aten, "aten::batch_norm_stats", batch_norm_stats);
  add(aten, "aten::batch_norm_gather_stats_with_counts", batch_norm_gather_stats);
  add(aten, "aten::batch_norm_elemt", batch_norm_elemt);
  add(aten, "aten::batch_norm_elemt.out", batch_norm_elemt_out);
  add(aten, "aten::batch_norm_backward_reduce", batch_norm_backward_reduce);
  add(aten, "aten::batch_norm_backward_elemt", batch_norm_backward_elemt);
  add(aten, "aten::_nested_tensor_from_mask_left_aligned", mask_is_left_aligned);
}

}  // namespace hostnpu::backend
