// The fused operators of transformers that are elementwise formulas on views of their input.
#include "ops/elementwise.h"
#include "ops/fused.plans.h"

namespace hostnpu::ops {
namespace {

void require_even_axis(const Tensor& x, int axis) {
  if (x.rank() > 0 && x.shape[axis] % 2 == 0) return;
  refuse(x.name, " has shape ", x.shape, ", but must have an axis ", axis, " of even length.");
}

// The first or second element of each pair that an axis is made of.
Tensor pair_member(const Tensor& tensor, int axis, int member, bool interleaved) {
  const int64_t pairs = tensor.shape[axis] / 2;
  Tensor result = tensor.narrow(axis, interleaved ? member : member * pairs, pairs);
  if (interleaved) result.strides[axis] *= 2;
  return result;
}

}  // namespace

Plan swi_glu(const Tensor& x, int64_t dim, const Tensor& out) {
  const int axis = checked_axis("dim", dim, x.rank());
  require_even_axis(x, axis);
  const auto half = [&](int member) { return pair_member(x, axis, member, /*interleaved=*/false); };
  return map<"swiglu">(x.dtype, out, half(0), half(1));
}

Plan rotary_position_embedding(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode,
                               const Tensor& out) {
  const int axis = std::max(x.rank() - 1, 0);
  require_even_axis(x, axis);
  require_broadcasts_to(cos, x);
  require_broadcasts_to(sin, x);
  require_shape(out, x.shape);
  if (mode != 0 && mode != 1) refuse("mode is ", mode, ", but must be 0 (half) or 1 (interleave).");
  const auto of = [&](const Tensor& tensor, int member) {
    return pair_member(tensor.expand(x.shape), axis, member, mode == 1);
  };
  Plan plan = map<"rotate_first">(x.dtype, of(out, 0), of(x, 0), of(x, 1), of(cos, 0), of(sin, 0));
  plan.append(
      map<"rotate_second">(x.dtype, of(out, 1), of(x, 0), of(x, 1), of(cos, 1), of(sin, 1)));
  return plan;
}

}  // namespace hostnpu::ops
