#include "kernels/softmax.h"

#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/softmax.plans.h"

namespace hostnpu::ops {
namespace {

// The kernels work along the last axis, so any other is swapped with it.
Tensor with_axis_last(const Tensor& tensor, int axis) {
  return tensor.rank() == 0 ? tensor.unsqueeze(0) : tensor.transpose(axis, tensor.rank() - 1);
}

Plan forward(const Tensor& self, int64_t dim, const Tensor& out, bool logarithmic) {
  const int axis = checked_axis("dim", dim, self.rank());
  require_shape(out, self.shape);
  Plan plan;
  if (out.numel() == 0) return plan;
  const Tensor rows = plan.contiguous(with_axis_last(self, axis), self.dtype);
  const Tensor results = plan.contiguous_output(with_axis_last(out, axis), out.dtype);
  plan.then(
      [=](const Memory& memory) { kernels::softmax(memory(results), memory(rows), logarithmic); });
  return plan;
}

Plan backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
              const Tensor& grad_input, bool logarithmic) {
  const int axis = checked_axis("dim", dim, output.rank());
  require_shape(grad_output, output.shape);
  require_shape(grad_input, output.shape);
  Plan plan;
  if (output.numel() == 0) return plan;
  const Tensor grads = plan.contiguous(with_axis_last(grad_output, axis), grad_output.dtype);
  const Tensor rows = plan.contiguous(with_axis_last(output, axis), output.dtype);
  const Tensor results = plan.contiguous_output(with_axis_last(grad_input, axis), grad_input.dtype);
  plan.then([=](const Memory& memory) {
    kernels::softmax_backward(memory(results), memory(grads), memory(rows), logarithmic);
  });
  return plan;
}

}  // namespace

Plan softmax(const Tensor& self, int64_t dim, const Tensor& out) {
  return forward(self, dim, out, /*logarithmic=*/false);
}

Plan scaled_masked_softmax(const Tensor& self, const Tensor& mask, double scale,
                           const Tensor& out) {
  constexpr double kMaskedScore = -10000;
  require_broadcasts_to(mask, self);
  require_shape(out, self.shape);
  Plan plan;
  for_each_block(plan, self.shape.slice(0, 3), self.shape[3], [=](const Block& block) {
    Plan part;
    const Tensor scores = part.scratch(DType::Float, block(self).shape);
    part.append(map<"mul">(DType::Float, scores, block(self), Scalar(scale)));
    part.append(
        map<"where">(DType::Float, scores, block(mask.with_rank(4)), Scalar(kMaskedScore), scores));
    part.append(softmax(scores, -1, block(out)));
    return part;
  });
  return plan;
}

Plan scaled_masked_softmax_backward(const Tensor& y_grad, const Tensor& y, const Tensor& mask,
                                    double scale, const Tensor& out) {
  require_broadcasts_to(mask, y);
  require_shape(y_grad, y.shape);
  require_shape(out, y.shape);
  Plan plan;
  for_each_block(plan, y.shape.slice(0, 3), y.shape[3], [=](const Block& block) {
    Plan part;
    const Tensor grads = part.scratch(DType::Float, block(y).shape);
    part.append(softmax_backward(block(y_grad), block(y), -1, grads));
    part.append(map<"mul">(DType::Float, grads, grads, Scalar(scale)));
    part.append(
        map<"where">(DType::Float, block(out), block(mask.with_rank(4)), Scalar(0.0), grads));
    return part;
  });
  return plan;
}

Plan softmax_cross_entropy_with_logits(const Tensor& features, const Tensor& labels,
                                       const Tensor& loss, const Tensor& backprop) {
  const Dims rows = features.shape.slice(0, features.rank() - 1);
  require_shape(labels, features.shape);
  require_shape(backprop, features.shape);
  require_shape(loss, rows);
  Plan plan;
  for_each_block(plan, rows, 2 * features.shape.back(), [=](const Block& block) {
    Plan part;
    const Tensor logs = part.scratch(DType::Float, block(features).shape);
    const Tensor terms = part.scratch(DType::Float, logs.shape);
    part.append(log_softmax(block(features), -1, logs));
    part.append(map<"neg">(DType::Float, terms, logs));
    part.append(map<"mul">(DType::Float, terms, terms, block(labels)));
    sum_into(part, block(loss).unsqueeze(rows.size()), terms, /*accumulates=*/false);
    part.append(map<"exp">(DType::Float, logs, logs));
    part.append(map<"sub">(DType::Float, block(backprop), logs, block(labels)));
    return part;
  });
  return plan;
}

Plan log_softmax(const Tensor& self, int64_t dim, const Tensor& out) {
  return forward(self, dim, out, /*logarithmic=*/true);
}

Plan softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                      const Tensor& grad_input) {
  return backward(grad_output, output, dim, grad_input, /*logarithmic=*/false);
}

Plan log_softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                          const Tensor& grad_input) {
  return backward(grad_output, output, dim, grad_input, /*logarithmic=*/true);
}

}  // namespace hostnpu::ops
