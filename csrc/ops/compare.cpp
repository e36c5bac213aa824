#include "ops/compare.plans.h"
#include "ops/elementwise.h"

namespace hostnpu::ops {
namespace {

template <FormulaName kName, class A, class B>
Plan compare(const A& a, const B& b, const Tensor& out) {
  return test<kName>(common_type(a, b), out, a, b);
}

}  // namespace

Plan eq_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return compare<"eq">(self, other, out);
}

Plan eq_scalar(const Tensor& self, const Scalar& other, const Tensor& out) {
  return compare<"eq">(self, other, out);
}

Plan ne_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return compare<"ne">(self, other, out);
}

Plan ne_scalar(const Tensor& self, const Scalar& other, const Tensor& out) {
  return compare<"ne">(self, other, out);
}

Plan lt_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return compare<"lt">(self, other, out);
}

Plan lt_scalar(const Tensor& self, const Scalar& other, const Tensor& out) {
  return compare<"lt">(self, other, out);
}

Plan le_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return compare<"le">(self, other, out);
}

Plan le_scalar(const Tensor& self, const Scalar& other, const Tensor& out) {
  return compare<"le">(self, other, out);
}

Plan gt_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return compare<"lt">(other, self, out);
}

Plan gt_scalar(const Tensor& self, const Scalar& other, const Tensor& out) {
  return compare<"lt">(other, self, out);
}

Plan ge_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return compare<"le">(other, self, out);
}

Plan ge_scalar(const Tensor& self, const Scalar& other, const Tensor& out) {
  return compare<"le">(other, self, out);
}

Plan bitwise_and_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return map<"and">(common_type(self, other), out, self, other);
}

Plan bitwise_or_tensor(const Tensor& self, const Tensor& other, const Tensor& out) {
  return map<"or">(common_type(self, other), out, self, other);
}

Plan bitwise_not(const Tensor& self, const Tensor& out) {
  return self.dtype == DType::Bool ? logical_not(self, out) : map<"not">(self.dtype, out, self);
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
  if (!low.fits(common) || !high.fits(common)) {
    lacks("The bounds ", low, " and ", high, " must both fit ", common, '.');
  }
  if (!max) return map<"clamp_min">(common, out, self, low);
  if (!min) return map<"clamp_max">(common, out, self, high);
  return map<"clamp">(common, out, self, low, high);
}

}  // namespace hostnpu::ops
