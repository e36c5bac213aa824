// Packed sequences as the vendor's adapter has them: the data keeps its padding.
#include <ATen/ops/arange.h>

#include "torch/rules/answers.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using torch::jit::Stack;

// (input, lengths, batch_first)
void pack_with_padding(const c10::OperatorHandle& op, Stack& stack) {
  const Tensor input = torch::jit::peek(stack, 0, 3).toTensor();
  const Tensor by_step = stack.back().toBool() ? input.transpose(0, 1) : input;
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, stack);
  const int64_t steps = stack.back().toTensor().numel();
  torch::jit::peek(stack, 0, 2) = by_step.narrow(0, 0, steps).flatten(0, 1).clone();
}

// [steps, batch]: whether a sequence reaches a step.
Tensor steps_of(const Tensor& batch_sizes) {
  return at::arange(batch_sizes[0].item()).lt(batch_sizes.unsqueeze(1));
}

// (data, batch_sizes, batch_first, padding_value, total_length)
void unpack_with_padding(const c10::OperatorHandle& /*op*/, Stack& stack) {
  const Stack given = torch::jit::pop(stack, 5);
  const Tensor is_step = steps_of(given[1].toTensor());
  const Tensor by_step = given[0].toTensor().unflatten(0, is_step.sizes());
  torch::jit::push(stack, given[2].toBool() ? by_step.transpose(0, 1) : by_step, is_step.sum(0));
}

// (data, batch_sizes, ...), for data with or without padding.
void lstm_on_packed(const c10::OperatorHandle& op, Stack& stack) {
  const size_t count = op.schema().arguments().size();
  const Tensor data = torch::jit::peek(stack, 0, count).toTensor();
  const Tensor is_step = steps_of(torch::jit::peek(stack, 1, count).toTensor()).flatten();
  const bool is_padded = data.size(0) == is_step.numel() && !is_step.all().item<bool>();
  const Tensor rows = is_padded ? is_step.nonzero().flatten().to(data.device()) : Tensor();
  if (is_padded) torch::jit::peek(stack, 0, count) = data.index_select(0, rows);
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, stack);
  if (!is_padded) return;
  c10::IValue& output = torch::jit::peek(stack, 0, 3);
  const Tensor packed = output.toTensor();
  output = packed.new_zeros({data.size(0), packed.size(1)}).index_copy(0, rows, packed);
}

const bool kSequenceAnswers = [] {
  register_answer("pack_with_padding", pack_with_padding);
  register_answer("unpack_with_padding", unpack_with_padding);
  register_answer("lstm_on_packed", lstm_on_packed);
  return true;
}();

}  // namespace
}  // namespace hostnpu::backend
