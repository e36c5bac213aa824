#include "ops/cast.plans.h"
#include "ops/checks.h"

namespace hostnpu::ops {

Plan cast(const Tensor& self, DType dtype, const Tensor& out) {
  require_dtype(out, dtype);
  require_shape(out, self.shape);
  return inplace_copy(out, self);
}

Plan inplace_copy(const Tensor& self_ref, const Tensor& src) {
  require_broadcasts_to(src, self_ref);
  Plan plan;
  plan.copy(self_ref, src);
  return plan;
}

}  // namespace hostnpu::ops
