// Softmax and the loss that follows it in a cross entropy.
#include <ATen/ops/_log_softmax_backward_data_meta.h>
#include <ATen/ops/_log_softmax_meta.h>
#include <ATen/ops/_softmax_backward_data_meta.h>
#include <ATen/ops/_softmax_meta.h>
#include <ATen/ops/nll_loss_backward_meta.h>
#include <ATen/ops/nll_loss_forward_meta.h>

#include "aclnnop/aclnn_logsoftmax.h"
#include "aclnnop/aclnn_logsoftmax_backward.h"
#include "aclnnop/aclnn_nll_loss.h"
#include "aclnnop/aclnn_nll_loss_backward.h"
#include "aclnnop/aclnn_one.h"
#include "aclnnop/aclnn_softmax.h"
#include "aclnnop/aclnn_softmax_backward.h"
#include "torch/aclnn/lookup.h"
#include "torch/aclnn/structured.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using Meta = at::impl::MetaBase;

// half_to_float and input_dtype have already decided the dtype of the output.
template <bool kLogarithmic>
void softmax(const Meta& /*op*/, const Outputs& out, const Tensor& self, int64_t dim) {
  launch(kLogarithmic ? ACLNN(LogSoftmax) : ACLNN(Softmax), self, dim, out[0]);
}

template <bool kLogarithmic>
void softmax_backward(const Meta& /*op*/, const Outputs& out, const Tensor& grad_output,
                      const Tensor& output, int64_t dim) {
  launch(kLogarithmic ? ACLNN(LogSoftmaxBackward) : ACLNN(SoftmaxBackward), grad_output, output,
         dim, out[0]);
}

// The operators always take weights.
Tensor class_weights(const std::optional<Tensor>& weight, const Tensor& scores) {
  if (weight && weight->defined()) return weight->dim() == 1 ? *weight : weight->reshape(-1);
  const Tensor one = empty({}, scores.scalar_type(), scores.device().index());
  launch(ACLNN(InplaceOne), one);
  one.unsafeGetTensorImpl()->set_sizes_and_strides(c10::IntArrayRef{scores.size(-1)}, {0});
  return one;
}

void nll_loss(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& target,
              const std::optional<Tensor>& weight, int64_t reduction, int64_t ignore_index) {
  launch_lookup(ACLNN(NLLLoss), self, target, class_weights(weight, self), reduction, ignore_index,
                out[0], out[1]);
}

void nll_loss_backward(const Meta& /*op*/, const Outputs& out, const Tensor& grad_output,
                       const Tensor& self, const Tensor& target,
                       const std::optional<Tensor>& weight, int64_t reduction, int64_t ignore_index,
                       const Tensor& total_weight) {
  launch_lookup(ACLNN(NLLLossBackward), grad_output, self, target, class_weights(weight, self),
                reduction, ignore_index, total_weight, out[0]);
}

const Registration kSoftmax([] {
  using namespace at::meta;
  structured<structured__softmax>({"_softmax", nullptr, "_softmax.out"}, softmax<false>);
  structured<structured__log_softmax>({"_log_softmax", nullptr, "_log_softmax.out"}, softmax<true>);
  structured<structured__softmax_backward_data>(
      {"_softmax_backward_data", nullptr, "_softmax_backward_data.out"}, softmax_backward<false>);
  structured<structured__log_softmax_backward_data>(
      {"_log_softmax_backward_data", nullptr, "_log_softmax_backward_data.out"},
      softmax_backward<true>);
  structured<structured_nll_loss_forward>({"nll_loss_forward", nullptr, "nll_loss_forward.output"},
                                          nll_loss);
  structured<structured_nll_loss_backward>(
      {"nll_loss_backward", nullptr, "nll_loss_backward.grad_input"}, nll_loss_backward);
});

}  // namespace
}  // namespace hostnpu::backend
