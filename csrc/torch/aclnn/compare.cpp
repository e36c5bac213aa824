#include <ATen/MemoryOverlap.h>
#include <ATen/ops/bitwise_and_meta.h>
#include <ATen/ops/bitwise_not_meta.h>
#include <ATen/ops/bitwise_or_meta.h>
#include <ATen/ops/clamp_max_meta.h>
#include <ATen/ops/clamp_meta.h>
#include <ATen/ops/clamp_min_meta.h>
#include <ATen/ops/eq_meta.h>
#include <ATen/ops/ge_meta.h>
#include <ATen/ops/gt_meta.h>
#include <ATen/ops/le_meta.h>
#include <ATen/ops/lt_meta.h>
#include <ATen/ops/ne_meta.h>
#include <ATen/ops/result_type.h>

#include "aclnnop/aclnn_bitwise_and_tensor.h"
#include "aclnnop/aclnn_bitwise_not.h"
#include "aclnnop/aclnn_bitwise_or_tensor.h"
#include "aclnnop/aclnn_clamp.h"
#include "aclnnop/aclnn_eq_scalar.h"
#include "aclnnop/aclnn_eq_tensor.h"
#include "aclnnop/aclnn_ge_scalar.h"
#include "aclnnop/aclnn_ge_tensor.h"
#include "aclnnop/aclnn_gt_scalar.h"
#include "aclnnop/aclnn_gt_tensor.h"
#include "aclnnop/aclnn_le_scalar.h"
#include "aclnnop/aclnn_le_tensor.h"
#include "aclnnop/aclnn_logical_not.h"
#include "aclnnop/aclnn_lt_scalar.h"
#include "aclnnop/aclnn_lt_tensor.h"
#include "aclnnop/aclnn_masked_fill_scalar.h"
#include "aclnnop/aclnn_ne_scalar.h"
#include "aclnnop/aclnn_ne_tensor.h"
#include "aclnnop/aclnn_s_where.h"
#include "torch/aclnn/elementwise.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using c10::Scalar;
using namespace at::meta;

// Registers all six forms of the comparison `name`.
template <class TensorMeta, class ScalarMeta>
void comparison(const std::string& name, OperatorOf<const aclTensor*, const aclTensor*> of_tensors,
                OperatorOf<const aclTensor*, const aclScalar*> with_scalar) {
  const auto scalar_form = [=](const Iterator& op, const Outputs& out, const Tensor& self,
                               const Scalar& other) {
    launch(with_scalar, *operand_beside(op, self, other), other, out[0]);
  };
  const auto tensor_form = [=](const Iterator& op, const Outputs& out, const Tensor& self,
                               const Tensor& other) {
    if (other.is_cpu()) return scalar_form(op, out, self, number(other));
    launch(of_tensors, *operand(op, self), *operand(op, other), out[0]);
  };
  structured<ScalarMeta>(
      {(name + ".Scalar").c_str(), (name + "_.Scalar").c_str(), (name + ".Scalar_out").c_str()},
      scalar_form);
  structured<TensorMeta>(
      {(name + ".Tensor").c_str(), (name + "_.Tensor").c_str(), (name + ".Tensor_out").c_str()},
      tensor_form);
}

Tensor logical_not(const Tensor& self, const Tensor& out) {
  Tensor result = iterate(out, c10::kBool, {self}).output();
  launch(ACLNN(LogicalNot), self, result);
  return result;
}

Tensor where(const Tensor& condition, const Tensor& self, const Tensor& other, const Tensor& out) {
  const c10::ScalarType dtype = at::result_type(self, other);
  // What remains is an error or a deprecation, in the CPU kernel's words.
  if (condition.scalar_type() != c10::kBool || (out.defined() && out.scalar_type() != dtype)) {
    throw NotNative();
  }
  const c10::Device device = !condition.is_cpu() ? condition.device()
                             : !self.is_cpu()    ? self.device()
                             : !other.is_cpu()   ? other.device()
                                                 : out.device();
  const Tensor test = converted(condition, c10::kBool, device);
  const Tensor a = converted(self, dtype, device);
  const Tensor b = converted(other, dtype, device);
  Tensor result = iterate(out, dtype, {test, a, b}).output();
  launch(ACLNN(SWhere), test, a, b, result);
  return result;
}

Tensor masked_fill(const Tensor& self, const Tensor& mask, const Scalar& value) {
  // The CPU kernel still fills an expanded tensor, with a warning.
  if (at::has_internal_overlap(self) == at::MemOverlap::Yes) throw NotNative();
  at::assert_no_partial_overlap(self, mask);
  launch(ACLNN(InplaceMaskedFillScalar), self, converted(mask, mask.scalar_type(), self.device()),
         value);
  return self;
}

void clamp(const Iterator& op, const Outputs& out, const Tensor& self,
           const std::optional<Scalar>& min, const std::optional<Scalar>& max) {
  launch(ACLNN(Clamp), converted(self, op.common_dtype(), op.device()), min, max, out[0]);
}

auto clamp_one_side(OperatorOf<const aclTensor*, const aclScalar*> aclnn) {
  return [aclnn](const Iterator& op, const Outputs& out, const Tensor& self, const Scalar& bound) {
    launch(aclnn, converted(self, op.common_dtype(), op.device()), bound, out[0]);
  };
}

const Registration kCompare([] {
  comparison<structured_eq_Tensor, structured_eq_Scalar>("eq", ACLNN(EqTensor), ACLNN(EqScalar));
  comparison<structured_ne_Tensor, structured_ne_Scalar>("ne", ACLNN(NeTensor), ACLNN(NeScalar));
  comparison<structured_lt_Tensor, structured_lt_Scalar>("lt", ACLNN(LtTensor), ACLNN(LtScalar));
  comparison<structured_le_Tensor, structured_le_Scalar>("le", ACLNN(LeTensor), ACLNN(LeScalar));
  comparison<structured_gt_Tensor, structured_gt_Scalar>("gt", ACLNN(GtTensor), ACLNN(GtScalar));
  comparison<structured_ge_Tensor, structured_ge_Scalar>("ge", ACLNN(GeTensor), ACLNN(GeScalar));
  elementwise<structured_bitwise_and_Tensor>(
      {"bitwise_and.Tensor", "bitwise_and_.Tensor", "bitwise_and.Tensor_out"},
      ACLNN(BitwiseAndTensor));
  elementwise<structured_bitwise_or_Tensor>(
      {"bitwise_or.Tensor", "bitwise_or_.Tensor", "bitwise_or.Tensor_out"}, ACLNN(BitwiseOrTensor));
  elementwise<structured_bitwise_not>({"bitwise_not", "bitwise_not_", "bitwise_not.out"},
                                      ACLNN(BitwiseNot));
  native("logical_not", +[](const Tensor& self) { return logical_not(self, {}); });
  native("logical_not.out", logical_not);
  native(
      "where.self", +[](const Tensor& condition, const Tensor& self, const Tensor& other) {
        return where(condition, self, other, {});
      });
  native("where.self_out", where);
  native("masked_fill_.Scalar", masked_fill);
  structured<structured_clamp>({"clamp", "clamp_", "clamp.out"}, clamp);
  structured<structured_clamp_min>({"clamp_min", "clamp_min_", "clamp_min.out"},
                                   clamp_one_side(ACLNN(ClampMin)));
  structured<structured_clamp_max>({"clamp_max", "clamp_max_", "clamp_max.out"},
                                   clamp_one_side(ACLNN(ClampMax)));
});

}  // namespace
}  // namespace hostnpu::backend
