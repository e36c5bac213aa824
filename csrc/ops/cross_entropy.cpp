// Cross entropy from log-softmax and the negative log-likelihood. With label smoothing s, a sample
// with label t loses (1 - s) * -w[t] * log_prob[t] + s / classes * sum(-w * log_prob).
#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/loss.plans.h"
#include "ops/product.plans.h"
#include "ops/softmax.plans.h"

namespace hostnpu::ops {
namespace {

constexpr int64_t kUnreduced = 0;
constexpr int64_t kSummed = 2;

Tensor constant(Plan& plan, double value, const Dims& shape) {
  const Tensor element = plan.scratch(DType::Float, {});
  plan.append(inplace_fill_scalar(element, Scalar(value)));
  return element.expand(shape);
}

// What both directions work out from the labels.
struct Targets {
  Targets(Plan& plan, const Tensor& scores, const Tensor& target, const OptionalTensor& weight,
          std::string_view reduction, int64_t ignore_index, double label_smoothing)
      : labels(target),
        ignored(ignore_index),
        smoothing(label_smoothing),
        classes(scores.shape[1]),
        reduces(reduction != "none"),
        averages(reduction == "mean") {
    if (reduces && !averages && reduction != "sum") {
      refuse("reduction is '", reduction, "', but must be none, mean or sum.");
    }
    if (!(smoothing >= 0 && smoothing <= 1)) {
      refuse("labelSmoothing is ", smoothing, ", but must be from 0 to 1.");
    }
    require_shape(target, {scores.shape[0]});
    if (weight) require_shape(*weight, {classes});
    weights = weight ? plan.contiguous(*weight, DType::Float) : constant(plan, 1, {classes});
    total_weight = plan.scratch(DType::Float, {1});
    const Tensor unused = plan.scratch(DType::Float, {1});
    plan.append(nll_loss(constant(plan, 0, scores.shape), target, weights, kSummed, ignored, unused,
                         total_weight));
  }

  Dims loss_shape() const { return reduces ? Dims{1} : labels.shape; }

  // out = values * s / classes for the samples that count, and 0 for the others.
  void smooth(Plan& part, const Block& block, const Tensor& out, const Tensor& values) const {
    const Tensor counts = part.scratch(DType::Bool, out.shape);
    part.append(test<"ne">(DType::Int64, counts, block(labels), Scalar(ignored)));
    part.append(
        map<"mul">(DType::Float, out, values, Scalar(smoothing / static_cast<double>(classes))));
    part.append(map<"where">(DType::Float, out, counts, out, Scalar(0.0)));
  }

  Tensor labels;
  int64_t ignored;
  double smoothing;
  int64_t classes;
  bool reduces;
  bool averages;
  Tensor weights;
  Tensor total_weight;
};

void check_no_zloss(bool wanted) {
  if (wanted) lacks("The z-loss is not implemented.");
}

}  // namespace

Plan cross_entropy_loss(const Tensor& input, const Tensor& target, const OptionalTensor& weight,
                        std::string_view reduction, int64_t ignore_index, double label_smoothing,
                        double lse_square_scale_for_zloss, bool return_zloss, const Tensor& loss,
                        const Tensor& log_prob, const OptionalTensor& /*zloss*/,
                        const OptionalTensor& /*lse_for_zloss*/) {
  Plan plan;
  const Targets targets(plan, input, target, weight, reduction, ignore_index, label_smoothing);
  require_shape(loss, targets.loss_shape());
  require_shape(log_prob, input.shape);
  check_no_zloss(return_zloss || lse_square_scale_for_zloss != 0);

  const Tensor losses = plan.scratch(DType::Float, target.shape);
  for_each_block(plan, target.shape, targets.classes, [=](const Block& block) {
    Plan part;
    const Tensor rows = block(log_prob);
    const Tensor logs = rows.dtype == DType::Float ? rows : part.scratch(DType::Float, rows.shape);
    part.append(log_softmax(block(input), 1, logs));
    if (rows.dtype != DType::Float) part.copy(rows, logs);
    const Tensor own = block(losses);
    part.append(nll_loss(logs, block(target), targets.weights, kUnreduced, ignore_index, own,
                         part.scratch(DType::Float, {1})));
    if (label_smoothing == 0) return part;
    const Tensor sums = part.scratch(DType::Float, own.shape);
    part.append(matmul(logs, targets.weights, sums, /*cube_math_type=*/0));
    targets.smooth(part, block, sums, sums);
    part.append(map<"mul">(DType::Float, own, own, Scalar(1 - label_smoothing)));
    part.append(map<"sub">(DType::Float, own, own, sums));
    return part;
  });

  if (!targets.reduces) {
    plan.copy(loss, losses);
    return plan;
  }
  const Tensor total = plan.scratch(DType::Float, {1});
  sum_into(plan, total, losses, /*accumulates=*/false);
  if (targets.averages) plan.append(map<"div">(DType::Float, total, total, targets.total_weight));
  plan.copy(loss, total);
  return plan;
}

Plan cross_entropy_loss_grad(const Tensor& grad_loss, const Tensor& log_prob, const Tensor& target,
                             const OptionalTensor& weight, const OptionalTensor& grad_zloss,
                             const OptionalTensor& /*lse_for_zloss*/, std::string_view reduction,
                             int64_t ignore_index, double label_smoothing,
                             double lse_square_scale_for_zloss, const Tensor& grad_input) {
  Plan plan;
  const Targets targets(plan, log_prob, target, weight, reduction, ignore_index, label_smoothing);
  if (!targets.reduces || grad_loss.rank() != 0) require_shape(grad_loss, targets.loss_shape());
  require_shape(grad_input, log_prob.shape);
  check_no_zloss((grad_zloss && grad_zloss->numel() > 0) || lse_square_scale_for_zloss != 0);

  for_each_block(plan, target.shape, 2 * targets.classes, [=](const Block& block) {
    Plan part;
    const Tensor logs = part.contiguous(block(log_prob), DType::Float);
    const Tensor grads = part.scratch(DType::Float, block.sizes);
    part.copy(grads, block(grad_loss.with_rank(1)));
    if (targets.averages) part.append(map<"div">(DType::Float, grads, grads, targets.total_weight));
    const Tensor shares = part.scratch(DType::Float, block.sizes);
    part.append(map<"mul">(DType::Float, shares, grads, Scalar(1 - label_smoothing)));
    const Tensor of_logs = part.scratch(DType::Float, logs.shape);
    part.append(nll_loss_backward(shares, logs, block(target), targets.weights, kUnreduced,
                                  ignore_index, targets.total_weight, of_logs));
    if (label_smoothing != 0) {
      targets.smooth(part, block, shares, grads);
      part.append(
          map<"sub_scaled">(DType::Float, of_logs, of_logs, targets.weights, shares.unsqueeze(1)));
    }
    part.append(log_softmax_backward(of_logs, logs, 1, block(grad_input)));
    return part;
  });
  return plan;
}

}  // namespace hostnpu::ops
