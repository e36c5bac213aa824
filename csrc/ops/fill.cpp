#include "kernels/elementwise.h"
#include "ops/cast.plans.h"
#include "ops/checks.h"
#include "ops/fill.plans.h"

namespace hostnpu::ops {

Plan inplace_fill_scalar(const Tensor& self_ref, const Scalar& value) {
  require_fits("value", value, self_ref.dtype);
  Plan plan([=](const Memory& memory) { kernels::copy(memory(self_ref), memory(value)); });
  plan.may_repeat(self_ref);
  return plan;
}

Plan inplace_fill_tensor(const Tensor& self_ref, const Tensor& value) {
  Plan plan = inplace_copy(self_ref, value);
  if (value.numel() == 1) plan.may_repeat(self_ref);
  return plan;
}

Plan inplace_zero(const Tensor& self) { return inplace_fill_scalar(self, Scalar(int64_t{0})); }
Plan inplace_one(const Tensor& self) { return inplace_fill_scalar(self, Scalar(int64_t{1})); }

}  // namespace hostnpu::ops
