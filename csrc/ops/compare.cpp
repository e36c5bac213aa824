#include "ops/compare.plans.h"
#include "ops/elementwise.h"

namespace hostnpu::ops {

Plan bitwise_not(const Tensor& self, const Tensor& out) {
  return map<"not">(self.dtype, out, self);
}

Plan logical_not(const Tensor& self, const Tensor& out) {
  return test<"eq">(self.dtype, out, self, Scalar(int64_t{0}));
}

Plan s_where(const Tensor& condition, const Tensor& self, const Tensor& other, const Tensor& out) {
  return map<"where">(common_type(self, other), out, condition, self, other);
}

Plan inplace_masked_fill_scalar(const Tensor& self, const Tensor& mask, const Scalar& value) {
  require_broadcasts_to(mask, self);
  require_fits("value", value, self.dtype);
  return map<"where">(self.dtype, self, mask, value, self);
}

Plan clamp(const Tensor& self, const std::optional<Scalar>& min, const std::optional<Scalar>& max,
           const Tensor& out) {
  if (!min && !max) refuse("min and max are both null, but at least one is required.");
  const Scalar& low = min ? *min : *max;
  const Scalar& high = max ? *max : *min;
  const DType common = promote_with_scalar(common_type(self, low), high.category());
  // A negative number fits an unsigned dtype only by wrapping around.
  const auto wraps = [&](const Scalar& bound) {
    return common == DType::UInt8 && bound.real() < 0;
  };
  if (min && wraps(low) && !(max && wraps(high))) return clamp(self, Scalar(int64_t{0}), max, out);
  if (!low.fits(common) || !high.fits(common) || wraps(high)) {
    lacks("The bounds ", low, " and ", high, " must both fit ", common, '.');
  }
  if (!max) return map<"clamp_min">(common, out, self, low);
  if (!min) return map<"clamp_max">(common, out, self, high);
  return map<"clamp">(common, out, self, low, high);
}

}  // namespace hostnpu::ops
