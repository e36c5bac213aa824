#include "kernels/loss.h"

#include "ops/checks.h"
#include "ops/loss.plans.h"

namespace hostnpu::ops {
namespace {

using kernels::LossReduction;

struct Labels {
  Tensor target;
  Tensor weight;
  int64_t ignore_index;
  LossReduction reduction;

  kernels::Labels in(const Memory& memory) const {
    return {memory(target), memory(weight), ignore_index, reduction};
  }
};

// Scores without a batch axis are one sample.
Tensor batched(const Tensor& scores) { return scores.rank() == 1 ? scores.unsqueeze(0) : scores; }

Labels checked_labels(Plan& plan, const Tensor& self, const Tensor& target, const Tensor& weight,
                      int64_t reduction, int64_t ignore_index) {
  if (self.rank() != 1 && self.rank() != 2) {
    refuse("self has shape ", self.shape, ", but must be [classes] or [samples, classes].");
  }
  if (self.rank() == 1) {
    require_one_element(target);
  } else {
    require_shape(target, {self.shape[0]});
  }
  require_shape(weight, {self.shape.back()});
  if (reduction < 0 || reduction > 2) {
    refuse("reduction is ", reduction, ", but must be 0 (none), 1 (mean) or 2 (sum).");
  }
  auto kind = static_cast<LossReduction>(reduction);
  if (self.rank() == 1 && kind == LossReduction::None) kind = LossReduction::Sum;
  return {plan.contiguous(target, DType::Int64), weight, ignore_index, kind};
}

// Checks the shape of the loss or of its gradient, and gives it one axis.
Tensor as_losses(const Tensor& loss, const Labels& labels) {
  if (labels.reduction == LossReduction::None) {
    require_shape(loss, labels.target.shape);
    return loss;
  }
  require_one_element(loss);
  return loss.view({1});
}

}  // namespace

Plan nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
              int64_t ignore_index, const Tensor& out, const Tensor& total_weight) {
  Plan plan;
  const Labels labels = checked_labels(plan, self, target, weight, reduction, ignore_index);
  require_dtype(weight, self.dtype);
  require_one_element(total_weight);
  plan.then([=, loss = as_losses(out, labels), scores = batched(self)](const Memory& memory) {
    kernels::nll_loss(memory(loss), memory(total_weight), memory(scores), labels.in(memory));
  });
  return plan;
}

Plan nll_loss_backward(const Tensor& grad_output, const Tensor& self, const Tensor& target,
                       const Tensor& weight, int64_t reduction, int64_t ignore_index,
                       const Tensor& total_weight, const Tensor& grad_input) {
  Plan plan;
  const Labels labels = checked_labels(plan, self, target, weight, reduction, ignore_index);
  require_dtype(weight, self.dtype);
  require_one_element(total_weight);
  require_shape(grad_input, self.shape);
  const Tensor grads = as_losses(grad_output, labels).expand({target.numel()});
  const Tensor results = plan.contiguous_output(batched(grad_input), grad_input.dtype);
  plan.then([=](const Memory& memory) {
    kernels::nll_loss_backward(memory(results), memory(grads), memory(total_weight),
                               labels.in(memory));
  });
  return plan;
}

}  // namespace hostnpu::ops
