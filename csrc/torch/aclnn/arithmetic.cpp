#include <ATen/ops/mul_meta.h>
#include <ATen/ops/neg_meta.h>

#include "aclnnop/aclnn_mul.h"
#include "aclnnop/aclnn_neg.h"
#include "torch/aclnn/operands.h"
#include "torch/aclnn/structured.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using Iterator = at::TensorIteratorBase;

// The CPU keeps a one-valued second operand in float32, and so rounds a half product only once.
void mul_unrounded(const Iterator& op, const Outputs& out, const Tensor& self,
                   const Tensor& other) {
  const c10::ScalarType half = op.common_dtype();
  const Tensor factor = converted(other, c10::kFloat, op.device());
  if (out[0].scalar_type() == half) {
    return launch(ACLNN(Mul), converted(self, half, op.device()), factor, out[0]);
  }
  const Tensor product = empty(out[0].sizes(), half, op.device().index());
  launch(ACLNN(Mul), converted(self, half, op.device()), factor, product);
  copy_on_device(out[0], product);
}

void mul(const Iterator& op, const Outputs& out, const Tensor& self, const Tensor& other) {
  static const bool has_muls = chip_has("aclnnMuls");
  if (other.is_cpu() && has_muls) {
    const c10::Scalar factor = other.item();
    const auto tensor = operand_beside(op, self, factor);
    if (out.in_place() && tensor->is_same(self)) return launch(ACLNN(InplaceMuls), self, factor);
    return launch(ACLNN(Muls), *tensor, factor, out[0]);
  }
  const bool is_half = op.common_dtype() == c10::kHalf || op.common_dtype() == c10::kBFloat16;
  if (is_half && other.scalar_type() != op.common_dtype() && op.is_scalar(2)) {
    return mul_unrounded(op, out, self, other);
  }
  const auto left = operand(op, self);
  if (out.in_place() && left->is_same(self)) {
    return launch(ACLNN(InplaceMul), self, *operand(op, other));
  }
  launch(ACLNN(Mul), *left, *operand(op, other), out[0]);
}

void neg(const Iterator& /*op*/, const Outputs& out, const Tensor& self) {
  launch(ACLNN(Neg), self, out[0]);
}

const Registration kArithmetic([] {
  structured<at::meta::structured_mul_Tensor>({"mul.Tensor", "mul_.Tensor", "mul.out"}, mul);
  structured<at::meta::structured_neg>({"neg", "neg_", "neg.out"}, neg);
});

}  // namespace
}  // namespace hostnpu::backend
