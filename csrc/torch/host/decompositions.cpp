#include "torch/host/decompositions.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_fused_sdp_choice_cpu_dispatch.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/zeros_like.h>
#include <torch/library.h>

namespace hostnpu::backend {
namespace {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

bool is_given(const OptionalTensor& tensor) { return tensor && tensor->defined(); }

Tensor with_bias(const Tensor& gates, const OptionalTensor& bias) {
  return is_given(bias) ? gates.add(*bias) : gates;
}

// The CPU's kernel takes no generator, so it would draw from the CPU's.
std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p,
                                          std::optional<bool> train) {
  if (!train.value_or(true)) return {input.clone(), at::ones_like(input, c10::kBool)};
  const Tensor mask = at::empty_like(input, c10::kBool).bernoulli_(1 - p);
  return {input.mul(mask).mul_(p == 1 ? 0 : 1 / (1 - p)), mask};
}

// The workspace holds the four gates after their activations.
std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& input_gates, const Tensor& hidden_gates,
                                             const Tensor& cx, const OptionalTensor& input_bias,
                                             const OptionalTensor& hidden_bias) {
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
  if (!is_given(grad_hy) && !is_given(grad_cy)) return {};
  const std::vector<Tensor> gates = workspace.unsafe_chunk(4, 1);
  const Tensor& input = gates[0];
  const Tensor& forget = gates[1];
  const Tensor& cell = gates[2];
  const Tensor& output = gates[3];
  const Tensor grad_h = is_given(grad_hy) ? *grad_hy : at::zeros_like(cy);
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

// This answer keeps TransformerEncoder off the path that needs nested tensors.
bool mask_is_left_aligned(const Tensor& /*input*/, const Tensor& /*mask*/) { return false; }

template <class Kernel>
void add(torch::Library& aten, const char* name, Kernel kernel) {
  const auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
  if (op.hasKernelForDispatchKey(c10::DispatchKey::PrivateUse1)) return;
  aten.impl(name, torch::dispatch(c10::DispatchKey::PrivateUse1, kernel));
}

}  // namespace

void register_decompositions(torch::Library& aten) {
  add(aten, "aten::native_dropout", native_dropout);
  add(aten, "aten::_thnn_fused_lstm_cell", lstm_cell);
  add(aten, "aten::_thnn_fused_lstm_cell_backward_impl", lstm_cell_backward);
  add(aten, "aten::_thnn_fused_gru_cell", gru_cell);
  add(aten, "aten::_thnn_fused_gru_cell_backward", gru_cell_backward);
  add(aten, "aten::_nested_tensor_from_mask_left_aligned", mask_is_left_aligned);

  // Without a chooser attention takes memory quadratic in the length. The CPU's looks only at
  // shapes and dtypes, and the tiled kernel that it picks then takes the host route.
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(at::cpu::_fused_sdp_choice);
}

}  // namespace hostnpu::backend
