#include <ATen/ExpandUtils.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/ops/addmm_meta.h>
#include <ATen/ops/addmv_meta.h>
#include <ATen/ops/baddbmm_meta.h>
#include <ATen/ops/bmm_meta.h>
#include <ATen/ops/matmul_native.h>
#include <ATen/ops/mm_meta.h>
#include <c10/core/GradMode.h>
#include <torch/library.h>

#include "aclnnop/aclnn_addbmm.h"
#include "aclnnop/aclnn_addmm.h"
#include "aclnnop/aclnn_addmv.h"
#include "aclnnop/aclnn_baddbmm.h"
#include "aclnnop/aclnn_batch_matmul.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_mm.h"
#include "torch/aclnn/structured.h"
#include "torch/device/chip.h"
#include "torch/device/numerics.h"
#include "torch/rules/gate.h"
#include "torch/rules/modes.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using Meta = at::impl::MetaBase;

// The operators would take a mix, but PyTorch does not.
void check_same_dtype(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.scalar_type() == b.scalar_type(),
              "mat1 and mat2 must have the same dtype, but got ", a.scalar_type(), " and ",
              b.scalar_type());
}

void mm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& mat2) {
  check_same_dtype(self, mat2);
  int8_t math_type = matmul_math_type();
  if (math_type == 0 && self.scalar_type() == c10::kFloat && chip_traits().multipliesInFloat16 &&
      tolerate(c10::str("aclnnMm fails on ", chip_info().soc,
                        " with 161002, as it cannot keep float32. Leave ACL_PRECISION_MODE and "
                        "cube_math_type unset."))) {
    math_type = 3;  // Such a chip has no HF32, so this keeps float32.
  }
  launch(ACLNN(Mm), self, mat2, out[0], math_type);
}

void bmm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& mat2) {
  check_same_dtype(self, mat2);
  launch(ACLNN(BatchMatMul), self, mat2, out[0], matmul_math_type());
}

void addmm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& mat1,
           const Tensor& mat2, const c10::Scalar& beta, const c10::Scalar& alpha) {
  launch(ACLNN(Addmm), self, mat1, mat2, beta, alpha, out[0], matmul_math_type());
}

void baddbmm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& batch1,
             const Tensor& batch2, const c10::Scalar& beta, const c10::Scalar& alpha) {
  check_same_dtype(batch1, batch2);
  launch(ACLNN(Baddbmm), self, batch1, batch2, beta, alpha, out[0], matmul_math_type());
}

void addmv(const Meta& /*op*/, const Outputs& out, const Tensor& self, const Tensor& mat,
           const Tensor& vec, const c10::Scalar& beta, const c10::Scalar& alpha) {
  // With a beta of 0, PyTorch's mv passes a tensor that it has not written.
  launch(ACLNN(Addmv), self, mat, vec, alpha, beta, out[0], matmul_math_type());
}

// PyTorch's kernel describes what is wrong with the arguments.
Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
              const c10::Scalar& beta, const c10::Scalar& alpha) {
  if (batch1.dim() != 3 || batch2.dim() != 3 || self.scalar_type() != batch1.scalar_type()) {
    throw NotNative();
  }
  check_same_dtype(batch1, batch2);
  Tensor out = empty({batch1.size(1), batch2.size(2)}, self.scalar_type(), self.device().index());
  launch(ACLNN(Addbmm), self, batch1, batch2, beta, alpha, out, matmul_math_type());
  return out;
}

const Registration kMatmul([] {
  structured<at::meta::structured_mm>({"mm", nullptr, "mm.out"}, mm);
  structured<at::meta::structured_bmm>({"bmm", nullptr, "bmm.out"}, bmm);
  structured<at::meta::structured_addmm>({"addmm", "addmm_", "addmm.out"}, addmm);
  structured<at::meta::structured_baddbmm>({"baddbmm", "baddbmm_", "baddbmm.out"}, baddbmm);
  structured<at::meta::structured_addmv>({"addmv", "addmv_", "addmv.out"}, addmv);
  native("addbmm", addbmm);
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

// It has no derivative in PyTorch, so only plain operands can be one launch. The others, and
// errors, decompose.
bool is_one_launch(const Tensor& self, const Tensor& other) {
  return is_plain_operand(self) && is_plain_operand(other) && self.dim() + other.dim() != 4 &&
         self.scalar_type() == other.scalar_type() && self.size(-1) == other.size(-2);
}

Tensor whole_product(const Tensor& self, const Tensor& other) {
  c10::DimVector shape = at::infer_size_dimvector(self.sizes().slice(0, self.dim() - 2),
                                                  other.sizes().slice(0, other.dim() - 2));
  shape.append({self.size(-2), other.size(-1)});
  Tensor out = empty(shape, self.scalar_type(), self.device().index());
  launch(ACLNN(Matmul), self, other, out, matmul_math_type());
  return out;
}

// A card runs matmul whole, so its own rules apply and not those of mm or bmm.
Tensor matmul(const Tensor& self, const Tensor& other) {
  // A subclass, mode or transform, or a sparse layout, is to see the parts.
  if (at::areAnyTensorSubclassLike({self, other}) || self.is_nested() || other.is_nested()) {
    return at::native::matmul(self, other);
  }
  static const Gate& gate =
      Gate::of(c10::Dispatcher::singleton().findSchemaOrThrow("aten::matmul", ""));
  torch::jit::Stack stack{self, other};
  gate.pass(stack, Gate::Callee::Kernel, [&](Admission admission) {
    const InsideKernel inside;
    const Tensor& first = stack[0].toTensor();
    const Tensor& second = stack[1].toTensor();
    Results results;
    if (admission.needs_host || !is_one_launch(first, second)) {
      results.emplace_back(at::native::matmul(first, second));
    } else {
      repeat_or_run(&gate, stack, results,
                    [&] { results.emplace_back(whole_product(first, second)); });
    }
    stack.pop_back();
    stack[0] = std::move(results[0]);
  });
  return std::move(stack[0]).toTensor();
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { library.impl("matmul", matmul); }

// For when autograd is skipped, as in inference mode.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { library.impl("matmul", matmul); }

}  // namespace
}  // namespace hostnpu::backend
