#include "kernels/reduce.h"

#include <bitset>
#include <cmath>
#include <limits>

#include "ops/checks.h"
#include "ops/reduce.plans.h"

namespace hostnpu::ops {
namespace {

using kernels::Reduction;
using AxisSet = std::bitset<kMaxRank>;

AxisSet checked_axes(std::span<const int64_t> dims, const Tensor& self) {
  AxisSet axes;
  if (dims.empty()) return axes.set();
  for (const int64_t dim : dims) {
    const int axis = checked_axis("An entry of dims", dim, self.rank());
    if (axes[axis]) refuse("dims names axis ", axis, " twice, but may name each axis only once.");
    axes.set(axis);
  }
  return axes;
}

// For the reductions that have no value for no elements.
void require_elements(const Tensor& self, AxisSet axes) {
  for (int axis = 0; axis < self.rank(); ++axis) {
    if (axes[axis] && self.shape[axis] == 0) {
      refuse(self.name, " has shape ", self.shape, ", but the reduced axis ", axis,
             " must have at least one element.");
    }
  }
}

// Checks the shape of `out`, and gives it back with the reduced axes in place.
Tensor with_reduced_axes(const Tensor& out, const Tensor& self, AxisSet axes, bool keep_dim) {
  Dims expected;
  for (int axis = 0; axis < self.rank(); ++axis) {
    if (!axes[axis] || keep_dim) expected.push_back(axes[axis] ? 1 : self.shape[axis]);
  }
  // llama.cpp describes a single number as a vector.
  Tensor result = expected.empty() && out.shape == Dims{1} ? out.view({}) : out;
  require_shape(result, expected);
  for (int axis = 0; axis < self.rank() && !keep_dim; ++axis) {
    if (axes[axis]) result = result.unsqueeze(axis);
  }
  return result;
}

// The kernels convert straight to a compute type, which is too fine for some values of `dtype`.
Tensor rounded_to(Plan& plan, const Tensor& self, DType dtype) {
  const bool coarser = dtype == DType::Bool || dtypes::kHalves.contains(dtype);
  return coarser && self.dtype != dtype ? plan.contiguous(self, dtype) : self;
}

Plan::Step reduce_step(Reduction reduction, DType dtype, const Tensor& self, AxisSet axes,
                       bool keep_dim, const Tensor& out, double order = 0) {
  return [=, results = with_reduced_axes(out, self, axes, keep_dim)](const Memory& memory) {
    kernels::reduce(kernels::Reduce{reduction, dtype, memory(self), memory(results), order});
  };
}

}  // namespace

Plan reduce_sum(const Tensor& self, std::span<const int64_t> dims, bool keep_dim, DType dtype,
                const Tensor& out) {
  require_dtype(out, dtype);
  const AxisSet axes = checked_axes(dims, self);
  Plan plan;
  const Tensor terms = rounded_to(plan, self, dtype);
  plan.then(reduce_step(Reduction::Sum, dtype, terms, axes, keep_dim, out));
  return plan;
}

Plan mean(const Tensor& self, std::span<const int64_t> dims, bool keep_dim, DType dtype,
          const Tensor& out) {
  require_dtype(out, dtype);
  return Plan(reduce_step(Reduction::Mean, dtype, self, checked_axes(dims, self), keep_dim, out));
}

Plan max(const Tensor& self, const Tensor& out) {
  require_dtype(out, self.dtype);
  const AxisSet axes = AxisSet().set();
  require_elements(self, axes);
  return Plan(reduce_step(Reduction::Max, self.dtype, self, axes, /*keep_dim=*/false, out));
}

Plan all(const Tensor& self, std::span<const int64_t> dims, bool keep_dim, const Tensor& out) {
  const AxisSet axes = checked_axes(dims, self);
  return Plan(reduce_step(Reduction::All, DType::Bool, self, axes, keep_dim, out));
}

Plan any(const Tensor& self, std::span<const int64_t> dims, bool keep_dim, const Tensor& out) {
  const AxisSet axes = checked_axes(dims, self);
  return Plan(reduce_step(Reduction::Any, DType::Bool, self, axes, keep_dim, out));
}

Plan arg_max(const Tensor& self, int64_t dim, bool keep_dim, const Tensor& out) {
  const int axis = checked_axis("dim", dim, self.rank());
  const AxisSet axes = AxisSet().set(axis);
  require_elements(self, axes);
  if (out.dtype == DType::Int32 && self.shape[axis] - 1 > std::numeric_limits<int32_t>::max()) {
    refuse("out has dtype ", out.dtype, ", but must have dtype ", DType::Int64, " for an axis of ",
           self.shape[axis], " elements.");
  }
  return Plan(reduce_step(Reduction::ArgMax, self.dtype, self, axes, keep_dim, out));
}

Plan cumsum(const Tensor& self, int64_t dim, DType dtype, const Tensor& out) {
  const int axis = checked_axis("dim", dim, self.rank());
  require_shape(out, self.shape);
  require_dtype(out, dtype);
  Plan plan;
  const Tensor terms = rounded_to(plan, self, dtype);
  plan.then([=](const Memory& memory) { kernels::cumsum(memory(out), memory(terms), axis); });
  return plan;
}

Plan linalg_vector_norm(const Tensor& self, const Scalar& ord, std::span<const int64_t> dims,
                        bool keep_dim, DType dtype, const Tensor& out) {
  require_dtype(out, dtype);
  if (promote(self.dtype, dtype) != dtype) {
    refuse("dtype is ", dtype, ", but must hold every value of self's dtype, ", self.dtype, '.');
  }
  const AxisSet axes = checked_axes(dims, self);
  const double order = ord.real();
  if (order < 0 || std::isinf(order)) require_elements(self, axes);
  // The norm of one element is its magnitude, which a power might overflow.
  const bool single = order != 0 && self.numel() == out.numel();
  return Plan(reduce_step(Reduction::Norm, dtype, self, axes, keep_dim, out, single ? 1 : order));
}

Plan norm(const Tensor& self, const Scalar& p, std::span<const int64_t> dims, bool keep_dim,
          const Tensor& out) {
  if (promote(self.dtype, out.dtype) != out.dtype)
    lacks("An out that is narrower than self is not implemented.");
  return linalg_vector_norm(self, p, dims, keep_dim, out.dtype, out);
}

}  // namespace hostnpu::ops
