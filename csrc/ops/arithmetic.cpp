#include "ops/arithmetic.plans.h"
#include "ops/cast.plans.h"
#include "ops/conversions.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"

namespace hostnpu::ops {
namespace {

// A coefficient never changes the type that the arithmetic is done in.
void require_coefficient(std::string_view name, const Scalar& value, DType common) {
  if (value.category() > std::max(category_of(common), Category::Integer)) {
    refuse(name, " is the ", value.dtype(), " value ", value,
           ", but must not be of a higher kind than the operands' type, ", common, '.');
  }
  require_fits(name, value, kernels::compute_type(common));
}

template <FormulaName kPlain, FormulaName kScaled, class A, class B>
Plan scaled(const A& a, const B& b, const Scalar& alpha, const Tensor& out) {
  const DType common = common_type(a, b);
  if (alpha.real() == 1 && alpha.imag() == 0) return map<kPlain>(common, out, a, b);
  require_coefficient("alpha", alpha, common);
  return map<kScaled>(common, out, a, b, alpha);
}

template <FormulaName kName>
Plan accumulate(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
                const Scalar& value, const Tensor& out) {
  Tensor product = tensor1;
  product.dtype = common_type(tensor1, tensor2);
  const DType common = common_type(self, product);
  require_fits("value", value, kernels::compute_type(common));
  return map<kName>(common, out, self, tensor1, tensor2, value);
}

}  // namespace

Plan mul(const Tensor& self, const Tensor& other, const Tensor& out) {
  const DType common = common_type(self, other);
  const ExactRange* range = out.dtype == DType::Int8 ? watched_range(common, out.dtype) : nullptr;
  if (range == nullptr) return map<"mul">(common, out, self, other);
  // A card narrows the product with Cast, so it is the product that must be in range.
  Plan plan;
  Tensor product = plan.scratch(common, out.shape);
  product.name = out.name;
  plan.append(map<"mul">(common, product, self, other));
  plan.then(watch(*range, product, "Mul"));
  plan.copy(out, product);
  return plan;
}

Plan add(const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  return scaled<"add", "add_scaled">(self, other, alpha, out);
}

Plan adds(const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  return scaled<"add", "add_scaled">(self, other, alpha, out);
}

Plan sub(const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  return scaled<"sub", "sub_scaled">(self, other, alpha, out);
}

Plan subs(const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  return scaled<"sub", "sub_scaled">(self, other, alpha, out);
}

Plan rsubs(const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  return scaled<"sub", "sub_scaled">(other, self, alpha, out);
}

Plan pow_tensor_scalar(const Tensor& self, const Scalar& exponent, const Tensor& out) {
  const DType common = common_type(self, exponent);
  require_castable(common, out);
  require_shape(out, self.shape);
  const double power = exponent.real();
  if (power == 0) return inplace_one(out);
  if (power == 1) return cast(self, out.dtype, out);
  if (power == 2) return map<"square">(common, out, self);
  if (power == 3) return map<"cube">(common, out, self);
  if (power == 0.5) return sqrt(self, out);
  if (power == -0.5) return rsqrt(self, out);
  if (power == -1) return reciprocal(self, out);
  if (power == -2) return map<"inverse_square">(common, out, self);
  return map<"pow">(common, out, self, exponent);
}

Plan pow_scalar_tensor(const Scalar& self, const Tensor& exponent, const Tensor& out) {
  const DType common = common_type(self, exponent);
  return map<"pow">(category_of(common) < Category::Floating ? out.dtype : common, out, self,
                    exponent);
}

Plan addcmul(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2, const Scalar& value,
             const Tensor& out) {
  return accumulate<"addcmul">(self, tensor1, tensor2, value, out);
}

Plan addcdiv(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2, const Scalar& value,
             const Tensor& out) {
  return accumulate<"addcdiv">(self, tensor1, tensor2, value, out);
}

Plan lerps(const Tensor& self, const Tensor& end, const Scalar& weight, const Tensor& out) {
  const DType common = common_type(self, end);
  require_coefficient("weight", weight, common);
  return map<"lerp">(common, out, self, end, weight);
}

}  // namespace hostnpu::ops
