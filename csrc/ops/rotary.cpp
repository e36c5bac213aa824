// Rotary position embedding, as formulas on the two members of each pair.
#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/fused.plans.h"
#include "ops/product.plans.h"

namespace hostnpu::ops {
namespace {

constexpr int64_t kRotaryWidthLimit = 896;

// Checks what every form takes, and splits tensors that broadcast to x.
class Pairs {
 public:
  Pairs(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode)
      : shape_(x.shape), interleaved_(mode == 1) {
    require_even_axis(x, x.rank() - 1);
    if (width() >= kRotaryWidthLimit) {
      refuse(x.name, " has shape ", x.shape, ", but its last axis must be under ",
             kRotaryWidthLimit, '.');
    }
    for (const Tensor* table : {&cos, &sin}) {
      require_broadcasts_to(*table, x);
      if (table->shape.back() == width()) continue;
      refuse(table->name, " has shape ", table->shape, ", but its last axis must be ", width(),
             '.');
    }
    if (mode > 1) lacks("mode is ", mode, ", but must be 0 (half) or 1 (interleave).");
  }

  int64_t width() const { return shape_.back(); }
  Dims leading() const { return shape_.slice(0, shape_.size() - 1); }

  // The first or second element of each pair.
  Tensor operator()(const Tensor& tensor, int member) const {
    return pair_member(tensor, member, interleaved_);
  }

 private:
  Dims shape_;
  bool interleaved_;
};

// A table's gradient is `terms(part, block, out)` summed over the axes on which it broadcasts.
template <class Terms>
Plan table_gradient(const Pairs& pairs, const Tensor& x, const Tensor& table, const Tensor& out,
                    Terms terms) {
  require_shape(out, table.shape);
  Plan plan;
  const bool broadcasts = out.numel() != x.numel();
  const Tensor totals = broadcasts ? plan.contiguous_output(out, DType::Float) : out;
  if (broadcasts) plan.append(inplace_zero(totals));
  for_each_block(plan, pairs.leading(), 2 * pairs.width(), [=](const Block& block) {
    Plan part;
    const Tensor products = part.scratch(DType::Float, block(x).shape);
    terms(part, block, products);
    sum_into(part, block(totals.with_rank(x.rank())), products, broadcasts);
    return part;
  });
  return plan;
}

}  // namespace

// With the dtype of x as the common one, the tables are rounded to it first, as on the chip.
Plan rotary_position_embedding(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode,
                               const Tensor& out) {
  const Pairs of(x, cos, sin, mode);
  require_shape(out, x.shape);
  Plan plan = map<"rotate_first">(x.dtype, of(out, 0), of(x, 0), of(x, 1), of(cos, 0), of(sin, 0));
  plan.append(
      map<"rotate_second">(x.dtype, of(out, 1), of(x, 0), of(x, 1), of(cos, 1), of(sin, 1)));
  return plan;
}

Plan rotary_position_embedding_v2(const Tensor& x, const Tensor& cos, const Tensor& sin,
                                  int64_t mode, const OptionalTensor& rotate, const Tensor& out) {
  if (!rotate) return rotary_position_embedding(x, cos, sin, mode, out);
  const Pairs pairs(x, cos, sin, mode);
  require_shape(*rotate, {pairs.width(), pairs.width()});
  require_shape(out, x.shape);
  Plan plan;
  for_each_block(plan, pairs.leading(), 2 * pairs.width(), [=, by = *rotate](const Block& block) {
    Plan part;
    const auto rounded = [&](const Tensor& table) {
      const Tensor rows = block(table.with_rank(x.rank()));
      return rows.dtype == x.dtype ? rows : part.contiguous(rows, x.dtype);
    };
    const Tensor cosines = rounded(cos);
    const Tensor sines = rounded(sin);
    const Tensor rotated = part.scratch(DType::Float, block(x).shape);
    part.append(matmul(block(x), by, rotated, /*cube_math_type=*/0));
    part.append(map<"rotate_second">(DType::Float, block(out), rotated, block(x), cosines, sines));
    return part;
  });
  return plan;
}

Plan rotary_position_embedding_grad(const Tensor& grad, const Tensor& cos, const Tensor& sin,
                                    const OptionalTensor& x, int64_t mode, const Tensor& grad_x,
                                    const OptionalTensor& grad_cos,
                                    const OptionalTensor& grad_sin) {
  const Pairs of(grad, cos, sin, mode);
  require_shape(grad_x, grad.shape);
  const Tensor first = of(grad, 0);
  const Tensor second = of(grad, 1);
  Plan plan =
      map<"rotate_second">(grad.dtype, of(grad_x, 0), second, first, of(cos, 0), of(sin, 1));
  plan.append(
      map<"rotate_first">(grad.dtype, of(grad_x, 1), second, first, of(cos, 1), of(sin, 0)));
  if (!x) return plan;

  require_shape(*x, grad.shape);
  const auto of_cos = [grad, input = *x](Plan& part, const Block& block, const Tensor& out) {
    part.append(map<"mul">(DType::Float, out, block(grad), block(input)));
  };
  const auto of_sin = [=, input = *x](Plan& part, const Block& block, const Tensor& out) {
    part.append(map<"mul">(DType::Float, of(out, 0), block(first), block(of(input, 1))));
    part.append(map<"neg">(DType::Float, of(out, 0), of(out, 0)));
    part.append(map<"mul">(DType::Float, of(out, 1), block(second), block(of(input, 0))));
  };
  if (grad_cos) plan.append(table_gradient(of, *x, cos, *grad_cos, of_cos));
  if (grad_sin) plan.append(table_gradient(of, *x, sin, *grad_sin, of_sin));
  return plan;
}

}  // namespace hostnpu::ops
