#include "ops/arithmetic.plans.h"
#include "ops/elementwise.h"

namespace hostnpu::ops {

Plan mul(const Tensor& self, const Tensor& other, const Tensor& out) {
  return map<"mul">(common_type(self, other), out, self, other);
}

Plan muls(const Tensor& self, const Scalar& other, const Tensor& out) {
  return map<"mul">(common_type(self, other), out, self, other);
}

Plan inplace_mul(const Tensor& self_ref, const Tensor& other) {
  return mul(self_ref, other, self_ref);
}

Plan inplace_muls(const Tensor& self_ref, const Scalar& other) {
  return muls(self_ref, other, self_ref);
}

Plan neg(const Tensor& self, const Tensor& out) { return map<"neg">(self.dtype, out, self); }

}  // namespace hostnpu::ops
