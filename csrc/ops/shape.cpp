#include "kernels/shape.h"

#include <algorithm>
#include <cmath>

#include "kernels/elementwise.h"
#include "ops/checks.h"
#include "ops/shape.plans.h"

namespace hostnpu::ops {
namespace {

void require_not_empty(const TensorList& tensors) {
  if (tensors.empty()) refuse("tensors is empty, but must hold at least one tensor.");
}

int64_t checked_sum(std::string_view name, int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) refuse(name, " would make an axis too long to address.");
  return sum;
}

void fill(Plan& plan, const Tensor& tensor, const Scalar& value) {
  if (tensor.numel() == 0) return;
  plan.then([=](const Memory& memory) { kernels::copy(memory(tensor), memory(value)); });
}

Plan triangle(const Tensor& self, int64_t diagonal, kernels::Triangle kept, const Tensor& out) {
  require_shape(out, self.shape);
  require_dtype(out, self.dtype);
  Plan plan;
  const Tensor from = plan.contiguous(self, self.dtype);
  const Tensor to = plan.contiguous_output(out, out.dtype);
  plan.then([=](const Memory& memory) {
    kernels::keep_triangle(memory(to), memory(from), diagonal, kept);
  });
  return plan;
}

}  // namespace

Plan cat(const TensorList& tensors, int64_t dim, const Tensor& out) {
  require_not_empty(tensors);
  const auto counts = [](const Tensor& part) { return part.rank() != 1 || part.shape[0] != 0; };
  const auto first = std::ranges::find_if(tensors, counts);
  if (first == tensors.end()) {
    require_shape(out, {0});
    return {};
  }
  if (first->rank() == 0) refuse("tensors holds a tensor with no axes, which cannot be joined.");
  const int axis = checked_axis("dim", dim, first->rank());

  Dims shape = first->shape;
  int64_t length = 0;
  for (const Tensor& part : tensors) {
    if (!counts(part)) continue;
    if (part.rank() == shape.size()) shape[axis] = part.shape[axis];
    if (part.shape != shape) {
      refuse("tensors[", &part - tensors.data(), "] has shape ", part.shape, ", but must match ",
             first->shape, " on every axis except ", axis, '.');
    }
    require_castable(part.dtype, out);
    length = checked_sum("tensors", length, part.shape[axis]);
  }
  shape[axis] = length;
  require_shape(out, shape);

  Plan plan;
  int64_t start = 0;
  for (const Tensor& part : tensors) {
    if (!counts(part)) continue;
    plan.copy(out.narrow(axis, start, part.shape[axis]), part);
    start += part.shape[axis];
  }
  return plan;
}

Plan stack(const TensorList& tensors, int64_t dim, const Tensor& out) {
  require_not_empty(tensors);
  const Dims& each = tensors[0].shape;
  const int axis = checked_axis("dim", dim, each.size() + 1);
  Dims shape = each;
  shape.insert(axis, std::ssize(tensors));
  require_shape(out, shape);

  Plan plan;
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    if (tensors[i].shape != each) {
      refuse("tensors[", i, "] has shape ", tensors[i].shape, ", but must have shape ", each, '.');
    }
    require_castable(tensors[i].dtype, out);
    plan.copy(out.select(axis, i), tensors[i]);
  }
  return plan;
}

Plan constant_pad_nd(const Tensor& self, std::span<const int64_t> pad, const Scalar& value,
                     const Tensor& out) {
  if (pad.size() % 2 != 0 || std::ssize(pad) / 2 > self.rank()) {
    refuse("pad has ", pad.size(), " numbers, but must have a pair for each of up to ", self.rank(),
           " axes.");
  }
  require_dtype(out, self.dtype);
  require_fits("value", value, out.dtype);

  Tensor kept = self;
  Dims shape = self.shape;
  Dims margins = Dims::filled(self.rank(), 0);
  for (int axis = self.rank() - 1; !pad.empty(); --axis, pad = pad.subspan(2)) {
    const int64_t size = self.shape[axis];
    const int64_t before = std::min<int64_t>(pad[0], 0);
    const int64_t after = std::min<int64_t>(pad[1], 0);
    if (before < -size || after < -(size + before)) {
      refuse("pad is (", pad[0], ", ", pad[1], ") for axis ", axis, ", but must crop at most its ",
             size, " elements.");
    }
    kept = kept.narrow(axis, -before, size + before + after);
    shape[axis] = checked_sum("pad", checked_sum("pad", size, pad[0]), pad[1]);
    margins[axis] = pad[0] - before;
  }
  require_shape(out, shape);

  // Peels the margins off axis by axis, so that no element is written twice.
  Plan plan;
  Tensor inner = out;
  for (int axis = 0; axis < out.rank(); ++axis) {
    const int64_t end = margins[axis] + kept.shape[axis];
    fill(plan, inner.narrow(axis, 0, margins[axis]), value);
    fill(plan, inner.narrow(axis, end, shape[axis] - end), value);
    inner = inner.narrow(axis, margins[axis], kept.shape[axis]);
  }
  plan.copy(inner, kept);
  return plan;
}

Plan triu(const Tensor& self, int64_t diagonal, const Tensor& out) {
  return triangle(self, diagonal, kernels::Triangle::Upper, out);
}

Plan tril(const Tensor& self, int64_t diagonal, const Tensor& out) {
  return triangle(self, diagonal, kernels::Triangle::Lower, out);
}

Plan arange(const Scalar& start, const Scalar& end, const Scalar& step, const Tensor& out) {
  if (!std::isfinite(start.real()) || !std::isfinite(end.real()) || !std::isfinite(step.real())) {
    refuse("start, end and step are ", start, ", ", end, " and ", step, ", but must be finite.");
  }
  if (step.real() == 0 || (end.real() - start.real()) * step.real() < 0) {
    refuse("step is ", step, ", but must lead from start, ", start, ", towards end, ", end, '.');
  }
  if (category_of(out.dtype) == Category::Integer) {
    require_fits("start", start, DType::Int64);
    require_fits("step", step, DType::Int64);
  }
  Plan plan;
  const Tensor to = plan.contiguous_output(out, out.dtype);
  plan.then([=](const Memory& memory) { kernels::count_from(memory(to), start, step); });
  return plan;
}

}  // namespace hostnpu::ops
