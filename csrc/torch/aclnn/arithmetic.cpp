#include <ATen/ScalarOps.h>
#include <ATen/ops/add_meta.h>
#include <ATen/ops/addcdiv_meta.h>
#include <ATen/ops/addcmul_meta.h>
#include <ATen/ops/div_meta.h>
#include <ATen/ops/lerp_meta.h>
#include <ATen/ops/mul_meta.h>
#include <ATen/ops/neg_meta.h>
#include <ATen/ops/pow_meta.h>
#include <ATen/ops/reciprocal_meta.h>
#include <ATen/ops/rsqrt_meta.h>
#include <ATen/ops/sqrt_meta.h>
#include <ATen/ops/sub.h>
#include <ATen/ops/sub_meta.h>

#include "aclnnop/aclnn_abs.h"
#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_addcdiv.h"
#include "aclnnop/aclnn_addcmul.h"
#include "aclnnop/aclnn_div.h"
#include "aclnnop/aclnn_lerp_scalar.h"
#include "aclnnop/aclnn_mul.h"
#include "aclnnop/aclnn_neg.h"
#include "aclnnop/aclnn_pow.h"
#include "aclnnop/aclnn_pow_tensor_tensor.h"
#include "aclnnop/aclnn_reciprocal.h"
#include "aclnnop/aclnn_rsqrt.h"
#include "aclnnop/aclnn_rsub.h"
#include "aclnnop/aclnn_sqrt.h"
#include "aclnnop/aclnn_sub.h"
#include "torch/aclnn/elementwise.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using c10::Scalar;
using namespace at::meta;

// The CPU keeps a one-valued second operand of a half product or quotient in float32, so that the
// result is rounded only once.
bool keeps_precision(const Iterator& op, const Tensor& other) {
  const bool is_half = op.common_dtype() == c10::kHalf || op.common_dtype() == c10::kBFloat16;
  return is_half && other.scalar_type() != op.common_dtype() && op.is_scalar(2);
}

template <class Op>
void launch_unrounded(const Op& binary, const Iterator& op, const Tensor& self, const Tensor& other,
                      const Tensor& out) {
  const c10::ScalarType half = op.common_dtype();
  const Tensor result =
      out.scalar_type() == half ? out : empty(out.sizes(), half, op.device().index());
  launch(binary, converted(self, half, op.device()), converted(other, c10::kFloat, op.device()),
         result);
  if (!result.is_same(out)) copy_on_device(out, result);
}

void mul(const Iterator& op, const Outputs& out, const Tensor& self, const Tensor& other) {
  static const bool has_muls = chip_has("aclnnMuls");
  if (other.is_cpu() && has_muls) {
    const Scalar factor = number(other);
    const auto left = operand_beside(op, self, factor);
    if (out.in_place() && left->is_same(self)) return launch(ACLNN(InplaceMuls), self, factor);
    return launch(ACLNN(Muls), *left, factor, out[0]);
  }
  if (keeps_precision(op, other)) return launch_unrounded(ACLNN(Mul), op, self, other, out[0]);
  const auto left = operand(op, self);
  const auto right = operand(op, other);
  if (out.in_place() && left->is_same(self)) return launch(ACLNN(InplaceMul), self, *right);
  launch(ACLNN(Mul), *left, *right, out[0]);
}

// PyTorch's own version puts the number first, where it would have to be uploaded.
Tensor mul_by_number(const Tensor& self, const Scalar& other) {
  return self.mul_(at::native::wrapped_scalar_tensor(other));
}

void div(const Iterator& op, const Outputs& out, const Tensor& self, const Tensor& other) {
  if (other.is_cpu()) {
    const Scalar divisor = other.is_complex() ? number(other) : Scalar(number(other).toDouble());
    return launch(ACLNN(Divs), *operand_beside(op, self, divisor), divisor, out[0]);
  }
  if (keeps_precision(op, other)) return launch_unrounded(ACLNN(Div), op, self, other, out[0]);
  launch(ACLNN(Div), *operand(op, self), *operand(op, other), out[0]);
}

void add(const Iterator& op, const Outputs& out, const Tensor& self, const Tensor& other,
         const Scalar& alpha) {
  if (other.is_cpu()) {
    const Scalar term = number(other);
    const auto left = operand_beside(op, self, term);
    if (out.in_place() && left->is_same(self)) return launch(ACLNN(InplaceAdds), self, term, alpha);
    return launch(ACLNN(Adds), *left, term, alpha, out[0]);
  }
  const auto left = operand(op, self);
  const auto right = operand(op, other);
  if (out.in_place() && left->is_same(self)) return launch(ACLNN(InplaceAdd), self, *right, alpha);
  launch(ACLNN(Add), *left, *right, alpha, out[0]);
}

void sub(const Iterator& op, const Outputs& out, const Tensor& self, const Tensor& other,
         const Scalar& alpha) {
  if (other.is_cpu()) {
    const Scalar term = number(other);
    return launch(ACLNN(Subs), *operand_beside(op, self, term), term, alpha, out[0]);
  }
  if (self.is_cpu()) {
    const Scalar start = number(self);
    return launch(ACLNN(Rsubs), *operand_beside(op, other, start), start, alpha, out[0]);
  }
  launch(ACLNN(Sub), *operand(op, self), *operand(op, other), alpha, out[0]);
}

Tensor rsub(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return at::sub(other, self, alpha);
}

void pow_tensor(const Iterator& op, const Outputs& out, const Tensor& self,
                const Scalar& exponent) {
  launch(ACLNN(PowTensorScalar), *operand(op, self), exponent, out[0]);
}

void pow_scalar(const structured_pow_Scalar& /*op*/, const Outputs& out, const Scalar& self,
                const Tensor& exponent) {
  if (exponent.scalar_type() != out[0].scalar_type() && out[0].scalar_type() != c10::kFloat) {
    throw NotNative();
  }
  launch(ACLNN(PowScalarTensor), self, exponent, out[0]);
}

template <class Op>
auto accumulate(const Op& ternary) {
  return [ternary](const Iterator& op, const Outputs& /*out*/, const Tensor& self,
                   const Tensor& tensor1, const Tensor& tensor2, const Scalar& value) {
    launch(ternary, self, *operand(op, tensor1), *operand(op, tensor2), value);
  };
}

void lerp(const Iterator& op, const Outputs& /*out*/, const Tensor& self, const Tensor& end,
          const Scalar& weight) {
  launch(ACLNN(InplaceLerps), self, *operand(op, end), weight);
}

const Registration kArithmetic([] {
  structured<structured_mul_Tensor>({"mul.Tensor", "mul_.Tensor", "mul.out"}, mul);
  native("mul_.Scalar", mul_by_number);
  structured<structured_div_Tensor>({"div.Tensor", "div_.Tensor", "div.out"}, div);
  structured<structured_add_Tensor>({"add.Tensor", "add_.Tensor", "add.out"}, add);
  structured<structured_sub_Tensor>({"sub.Tensor", "sub_.Tensor", "sub.out"}, sub);
  native("rsub.Tensor", rsub);
  elementwise<structured_neg>({"neg", "neg_", "neg.out"}, ACLNN(Neg));
  elementwise({"abs", "abs_", "abs.out"}, ACLNN(Abs));
  elementwise<structured_reciprocal>({"reciprocal", "reciprocal_", "reciprocal.out"},
                                     ACLNN(Reciprocal));
  elementwise<structured_sqrt>({"sqrt", "sqrt_", "sqrt.out"}, ACLNN(Sqrt));
  elementwise<structured_rsqrt>({"rsqrt", "rsqrt_", "rsqrt.out"}, ACLNN(Rsqrt));
  structured<structured_pow_Tensor_Scalar>(
      {"pow.Tensor_Scalar", "pow_.Scalar", "pow.Tensor_Scalar_out"}, pow_tensor);
  elementwise<structured_pow_Tensor_Tensor>(
      {"pow.Tensor_Tensor", "pow_.Tensor", "pow.Tensor_Tensor_out"}, ACLNN(PowTensorTensor));
  structured<structured_pow_Scalar>({"pow.Scalar", nullptr, "pow.Scalar_out"}, pow_scalar);
  structured<structured_addcmul>({nullptr, "addcmul_", nullptr}, accumulate(ACLNN(InplaceAddcmul)));
  structured<structured_addcdiv>({nullptr, "addcdiv_", nullptr}, accumulate(ACLNN(InplaceAddcdiv)));
  structured<structured_lerp_Scalar>({nullptr, "lerp_.Scalar", nullptr}, lerp);
});

}  // namespace
}  // namespace hostnpu::backend
