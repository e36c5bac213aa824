#include "ops/matmul.h"

#include "kernels/matmul.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/product.plans.h"

namespace hostnpu::ops {
namespace {

Tensor with_batch_of(const Tensor& operand, const Tensor& out) {
  Dims shape = out.shape.slice(0, out.rank() - 2);
  shape.push_back(operand.shape[operand.rank() - 2]);
  shape.push_back(operand.shape.back());
  return operand.expand(shape);
}

// Whether the innermost batch axis continues the rows, so that the two can be one axis.
bool rows_continue(const Tensor& tensor) {
  const int rows = tensor.rank() - 2;
  return tensor.shape[rows] == 1 || tensor.shape[rows - 1] == 1 ||
         tensor.strides[rows - 1] == tensor.shape[rows] * tensor.strides[rows];
}

Tensor with_batch_in_rows(const Tensor& tensor) {
  const int rows = tensor.rank() - 2;
  Tensor merged = tensor.select(tensor.shape[rows] == 1 ? rows : rows - 1, 0);
  merged.shape[rows - 1] = tensor.shape[rows - 1] * tensor.shape[rows];
  return merged;
}

Plan multiply(Tensor a, Tensor b, Tensor out, const OptionalTensor& bias = {}) {
  a = with_batch_of(a, out);
  b = with_batch_of(b, out);
  // A batch that shares one b, as a linear layer's does, is one taller matmul.
  while (out.rank() > 2 && b.strides[b.rank() - 3] == 0 && rows_continue(a) && rows_continue(out)) {
    b = b.select(b.rank() - 3, 0);
    a = with_batch_in_rows(a);
    out = with_batch_in_rows(out);
  }
  const auto addend = bias ? OptionalTensor(bias->expand(out.shape)) : std::nullopt;
  return Plan([=](const Memory& memory) {
    kernels::matmul(kernels::Matmul{memory(out), memory(a), memory(b), memory(addend)});
  });
}

}  // namespace

Dims matmul_shape(const Tensor& a, const Tensor& b) {
  const auto batch = broadcast(a.shape.slice(0, a.rank() - 2), b.shape.slice(0, b.rank() - 2));
  if (!batch || a.shape.back() != b.shape[b.rank() - 2]) {
    refuse(a.name, " has shape ", a.shape, " and ", b.name, " has shape ", b.shape, ", but ",
           batch ? "the columns of the first must match the rows of the second."
                 : "their batch axes must broadcast.");
  }
  Dims shape = *batch;
  shape.push_back(a.shape[a.rank() - 2]);
  shape.push_back(b.shape.back());
  return shape;
}

void check_cube_math_type(int8_t cube_math_type) {
  if (cube_math_type >= 0 && cube_math_type <= 4) return;
  refuse("cubeMathType is ", int{cube_math_type}, ", but must be from 0 to 4.");
}

Plan linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const Tensor& out) {
  require_shape(out, matmul_shape(x, weight));
  if (bias) require_shape(*bias, {out.shape.back()});
  return multiply(x, weight, out, bias);
}

Plan matmul(const Tensor& self, const Tensor& mat2, const Tensor& out, int8_t cube_math_type) {
  check_cube_math_type(cube_math_type);
  const Tensor a = self.rank() == 1 ? self.unsqueeze(0) : self;
  const Tensor b = mat2.rank() == 1 ? mat2.unsqueeze(1) : mat2;
  // The axis that makes a vector a matrix is not in the result.
  Dims shape = matmul_shape(a, b);
  const int batch_rank = shape.size() - 2;
  if (mat2.rank() == 1) shape.erase(batch_rank + 1);
  if (self.rank() == 1) shape.erase(batch_rank);
  require_shape(out, shape);
  const Tensor rows = self.rank() == 1 ? out.unsqueeze(batch_rank) : out;
  return multiply(a, b, mat2.rank() == 1 ? rows.unsqueeze(batch_rank + 1) : rows);
}

Plan mm(const Tensor& self, const Tensor& mat2, const Tensor& out, int8_t cube_math_type) {
  return matmul(self, mat2, out, cube_math_type);
}

Plan batch_mat_mul(const Tensor& self, const Tensor& mat2, const Tensor& out,
                   int8_t cube_math_type) {
  return matmul(self, mat2, out, cube_math_type);
}

Plan addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
           const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  check_cube_math_type(cube_math_type);
  require_shape(out, matmul_shape(mat1, mat2));
  require_broadcasts_to(self, out);
  require_fits("beta", beta, DType::Float);
  require_fits("alpha", alpha, DType::Float);
  const auto addend = beta.real() == 0 ? std::nullopt : OptionalTensor(self.expand(out.shape));
  Plan plan;
  if (alpha.real() == 0) {
    if (addend) {
      plan = map<"mul">(DType::Float, out, *addend, beta);
    } else {
      plan.append(inplace_zero(out));
    }
    plan.ignores(mat1);
    plan.ignores(mat2);
  } else {
    plan.then(
        [=, a = with_batch_of(mat1, out), b = with_batch_of(mat2, out)](const Memory& memory) {
          kernels::matmul(kernels::Matmul{memory(out), memory(a), memory(b), memory(addend),
                                          static_cast<float>(alpha.real()),
                                          static_cast<float>(beta.real())});
        });
    plan.works_in_place(self);
  }
  if (!addend && self.slot != out.slot) plan.ignores(self);
  return plan;
}

Plan baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
             const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  return addmm(self, batch1, batch2, beta, alpha, out, cube_math_type);
}

// The sum of the products is one product of the matrices side by side.
Plan addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
            const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  require_shape(batch2, {batch1.shape[0], batch1.shape[2], batch2.shape[2]});
  const int64_t depth = batch1.shape[0] * batch1.shape[2];
  Plan plan;
  const Tensor wide = plan.contiguous(batch1.transpose(0, 1), batch1.dtype);
  const Tensor tall = plan.contiguous(batch2, batch2.dtype);
  plan.append(addmm(self, wide.view({batch1.shape[1], depth}), tall.view({depth, batch2.shape[2]}),
                    beta, alpha, out, cube_math_type));
  return plan;
}

Plan mv(const Tensor& self, const Tensor& vec, const Tensor& out, int8_t cube_math_type) {
  return matmul(self, vec, out, cube_math_type);
}

Plan addmv(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& alpha,
           const Scalar& beta, const Tensor& out, int8_t cube_math_type) {
  return addmm(self.unsqueeze(self.rank()), mat, vec.unsqueeze(1), beta, alpha, out.unsqueeze(1),
               cube_math_type);
}

Plan transpose_batch_mat_mul(const Tensor& x1, const Tensor& x2, std::span<const int64_t> perm_x1,
                             std::span<const int64_t> perm_x2, std::span<const int64_t> perm_y,
                             int8_t cube_math_type, int64_t batch_split_factor, const Tensor& out) {
  if (batch_split_factor != 1)
    lacks("batchSplitFactor is ", batch_split_factor, ", but only 1 is implemented.");
  const auto swaps = [](std::string_view name, std::span<const int64_t> given,
                        const Dims& swapped) {
    if (std::ranges::equal(given, swapped)) return true;
    if (name != "permY" && (given.empty() || std::ranges::equal(given, Dims{0, 1, 2})))
      return false;
    refuse(name, " is [", join(given), "], but must be ", swapped,
           name == "permY" ? "." : " or [0, 1, 2].");
  };
  const Tensor a = swaps("permX1", perm_x1, {1, 0, 2}) ? x1.transpose(0, 1) : x1;
  const Tensor b = swaps("permX2", perm_x2, {0, 2, 1}) ? x2.transpose(1, 2) : x2;
  swaps("permY", perm_y, {1, 0, 2});
  require_shape(b, {a.shape[0], a.shape[2], b.shape[2]});
  require_shape(out, {a.shape[1], a.shape[0], b.shape[2]});
  return matmul(a, b, out.transpose(0, 1), cube_math_type);
}

Plan trans_matmul_weight(const Tensor& mm_weight_ref) {
  Plan plan;
  plan.ignores(mm_weight_ref);
  return plan;
}

Plan matmul_weight_nz(const Tensor& self, const Tensor& mat2, const Tensor& out,
                      int8_t cube_math_type) {
  return matmul(self, mat2, out, cube_math_type);
}

Plan batch_mat_mul_weight_nz(const Tensor& self, const Tensor& mat2, const Tensor& out,
                             int8_t cube_math_type) {
  return matmul(self, mat2, out, cube_math_type);
}

Plan addmm_weight_nz(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                     const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  return addmm(self, mat1, mat2, beta, alpha, out, cube_math_type);
}

}  // namespace hostnpu::ops
