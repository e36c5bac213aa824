#include <ATen/ExpandUtils.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/ops/addmm_meta.h>
#include <ATen/ops/bmm_meta.h>
#include <ATen/ops/matmul_native.h>
#include <ATen/ops/mm_meta.h>
#include <c10/core/GradMode.h>
#include <torch/library.h>

#include "aclnnop/aclnn_addmm.h"
#include "aclnnop/aclnn_batch_matmul.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_mm.h"
#include "torch/aclnn/structured.h"
#include "torch/rules/chip_rules.h"
#include "torch/rules/gate.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using Meta = at::impl::MetaBase;

constexpr int8_t kKeepDtype = 0;  // cubeMathType

// The operators would take a mix, but PyTorch does not.
void check_same_dtype(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.scalar_type() == b.scalar_type(),
              "mat1 and mat2 must have the same dtype, but got ", a.scalar_type(), " and ",
              b.scalar_type());
}

void mm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& mat2) {
  check_same_dtype(self, mat2);
  launch(ACLNN(Mm), self, mat2, out[0], kKeepDtype);
}

void bmm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& mat2) {
  check_same_dtype(self, mat2);
  launch(ACLNN(BatchMatMul), self, mat2, out[0], kKeepDtype);
}

void addmm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& mat1,
           const Tensor& mat2, const c10::Scalar& beta, const c10::Scalar& alpha) {
  launch(ACLNN(Addmm), self, mat1, mat2, beta, alpha, out[0], kKeepDtype);
}

const Registration kMatmul([] {
  structured<at::meta::structured_mm>({"mm", nullptr, "mm.out"}, mm);
  structured<at::meta::structured_bmm>({"bmm", nullptr, "bmm.out"}, bmm);
  structured<at::meta::structured_addmm>({"addmm", "addmm_", "addmm.out"}, addmm);
});

// Whether aclnnMatmul takes the operand, and autograd need not see how the product decomposes.
bool is_plain_operand(const Tensor& tensor) {
  const c10::ScalarType dtype = tensor.scalar_type();
  return (dtype == c10::kFloat || dtype == c10::kHalf || dtype == c10::kBFloat16) &&
         !tensor.is_neg() && !tensor._is_zerotensor() && tensor.dim() >= 2 &&
         tensor.dim() <= kMaxOperatorRank &&
         !(tensor.requires_grad() && c10::GradMode::is_enabled()) &&
         !tensor._fw_grad(/*level=*/0).defined();
}

// A card runs matmul whole, so its own rules apply and not those of mm or bmm. It has no derivative
// in PyTorch, so only plain operands can be one launch. The others, and errors, decompose.
Tensor matmul(const Tensor& self, const Tensor& other) {
  // A subclass, mode or transform, or a sparse layout, is to see the parts.
  if (at::areAnyTensorSubclassLike({self, other}) || self.is_nested() || other.is_nested()) {
    return at::native::matmul(self, other);
  }
  static const Gate& gate =
      Gate::of(c10::Dispatcher::singleton().findSchemaOrThrow("aten::matmul", ""));
  gate.admit({self, other});
  const InsideKernel inside;
  if (!is_plain_operand(self) || !is_plain_operand(other) || self.dim() + other.dim() == 4 ||
      self.scalar_type() != other.scalar_type() || self.size(-1) != other.size(-2)) {
    return at::native::matmul(self, other);
  }
  c10::DimVector shape = at::infer_size_dimvector(self.sizes().slice(0, self.dim() - 2),
                                                  other.sizes().slice(0, other.dim() - 2));
  shape.append({self.size(-2), other.size(-1)});
  Tensor out = empty(shape, self.scalar_type(), self.device().index());
  launch(ACLNN(Matmul), self, other, out, kKeepDtype);
  return out;
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { library.impl("matmul", matmul); }

// For when autograd is skipped, as in inference mode.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { library.impl("matmul", matmul); }

}  // namespace
}  // namespace hostnpu::backend
