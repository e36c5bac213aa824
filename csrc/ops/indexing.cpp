// Every lookup is one `take`: the source is viewed in the output's shape, standing still along the
// axes that the indices span, and the indices supply the missing step.
#include "kernels/indexing.h"

#include <algorithm>
#include <vector>

#include "kernels/elementwise.h"
#include "kernels/positions.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/indexing.plans.h"

namespace hostnpu::ops {
namespace {

using kernels::IndexedAxis;

struct Lookup {
  Tensor indices;
  IndexedAxis axis;
};

Lookup lookup_on(const Tensor& self, int axis, const Tensor& indices, bool wraps = false) {
  return {indices, {axis, self.shape[axis], self.strides[axis], wraps}};
}

void check(Plan& plan, const Lookup& lookup) {
  plan.then(
      [=](const Memory& memory) { kernels::check_indices(memory(lookup.indices), lookup.axis); });
}

void take(Plan& plan, const Tensor& out, const Tensor& source, const Lookup& lookup) {
  require_dtype(out, source.dtype);
  plan.then([=](const Memory& memory) {
    kernels::take(memory(out), memory(source), memory(lookup.indices), lookup.axis);
  });
}

// Several lookups as one, along an axis that spans all of theirs with a stride of 1.
Lookup combine(Plan& plan, const std::vector<Lookup>& lookups, const Dims& shape) {
  if (lookups.size() == 1) return lookups[0];
  const Tensor offsets = plan.scratch(DType::Int64, shape);
  plan.then([=](const Memory& memory) {
    kernels::copy(memory(offsets), memory(Scalar(int64_t{0})));
    for (const Lookup& lookup : lookups) {
      kernels::add_offsets(memory(offsets), memory(lookup.indices), lookup.axis);
    }
  });
  int64_t span = 1;
  for (const Lookup& lookup : lookups) span += (lookup.axis.size - 1) * lookup.axis.stride;
  return {offsets, {0, span, 1}};
}

// NumPy's advanced indexing. `lookups` are in the order of their axes, and there is at least one.
Plan look_up(const Tensor& self, const std::vector<Lookup>& lookups, const Tensor& out) {
  Dims shape;
  for (const Lookup& lookup : lookups) {
    const std::optional<Dims> joint = broadcast(shape, lookup.indices.shape);
    if (!joint) {
      refuse("indices has tensors of shapes ", shape, " and ", lookup.indices.shape,
             ", which do not broadcast together.");
    }
    shape = *joint;
  }
  // The shape of the indices takes the place of adjacent axes, and otherwise comes first.
  const int first = lookups.front().axis.number;
  const int place = lookups.back().axis.number - first + 1 == std::ssize(lookups) ? first : 0;
  Tensor source = self;
  for (auto lookup = lookups.rbegin(); lookup != lookups.rend(); ++lookup) {
    source = source.select(lookup->axis.number, 0);
  }
  const int trailing = source.rank() - place;
  for (int axis = 0; axis < shape.size(); ++axis) {
    source.shape.insert(place + axis, shape[axis]);
    source.strides.insert(place + axis, 0);
  }
  require_shape(out, source.shape);

  Plan plan;
  for (const Lookup& lookup : lookups) check(plan, lookup);
  Lookup joint = combine(plan, lookups, shape);
  for (int axis = 0; axis < trailing; ++axis) {
    joint.indices = joint.indices.unsqueeze(joint.indices.rank());
  }
  take(plan, out, source, joint);
  return plan;
}

Tensor with_an_axis(const Tensor& tensor) {
  return tensor.rank() == 0 ? tensor.unsqueeze(0) : tensor;
}

}  // namespace

Plan embedding(const Tensor& weight, const Tensor& indices, const Tensor& out) {
  return look_up(weight, {lookup_on(weight, 0, indices)}, out);
}

Plan gather_v2(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out) {
  const Tensor source = with_an_axis(self);
  return look_up(source, {lookup_on(source, checked_axis("dim", dim, self.rank()), index)}, out);
}

Plan index_select(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out) {
  return gather_v2(self, dim, with_an_axis(index), with_an_axis(out));
}

Plan inplace_index_copy(const Tensor& self, int64_t dim, const Tensor& index,
                        const Tensor& source) {
  const int axis = checked_axis("dim", dim, self.rank());
  Dims shape = with_an_axis(self).shape;
  shape[axis] = index.numel();
  require_shape(with_an_axis(source), shape);
  require_dtype(source, self.dtype);
  Plan plan;
  check(plan, lookup_on(with_an_axis(self), axis, index));
  if (source.numel() == 0) return plan;
  const Tensor places = plan.contiguous(index, DType::Int64);
  plan.then([places, to = with_an_axis(self).transpose(0, axis),
             from = with_an_axis(source).transpose(0, axis)](const Memory& memory) {
    kernels::put_rows(memory(to), memory(from), memory(places).as<const int64_t>());
  });
  return plan;
}

Plan index_fill_tensor(const Tensor& self, int64_t dim, std::span<const int64_t> index,
                       const Scalar& value, const Tensor& out) {
  const int axis = checked_axis("dim", dim, self.rank());
  require_shape(out, self.shape);
  Plan plan;
  if (out.slot != self.slot) plan.copy(out, self);
  const int64_t size = with_an_axis(self).shape[axis];
  for (const int64_t position : index) {
    if (position < -size || position >= size) {
      refuse("index holds ", position, ", but axis ", axis, " of self has size ", size, '.');
    }
    plan.append(inplace_fill_scalar(
        with_an_axis(out).select(axis, position < 0 ? position + size : position), value));
  }
  return plan;
}

Plan embedding_dense_backward(const Tensor& grad_output, const Tensor& indices, int64_t num_weights,
                              int64_t padding_idx, bool scale_grad_by_freq, const Tensor& out) {
  const int64_t width = grad_output.shape.back();
  if (grad_output.shape.slice(0, grad_output.rank() - 1).product() != indices.numel()) {
    refuse("gradOutput has shape ", grad_output.shape,
           ", but must have a row for each element of indices, whose shape is ", indices.shape,
           '.');
  }
  require_shape(out, {num_weights, width});
  require_dtype(out, grad_output.dtype);

  Plan plan;
  check(plan, lookup_on(out, 0, indices));
  if (out.numel() == 0) return plan;
  const Tensor rows = plan.contiguous(grad_output, out.dtype);
  const Tensor targets = plan.contiguous(indices, DType::Int64);
  const Tensor sums = plan.contiguous_output(out, out.dtype);
  const Tensor links = plan.scratch(DType::Int64, {num_weights + indices.numel()});
  plan.then([=](const Memory& memory) {
    kernels::sum_rows_by_index(kernels::RowSums{memory(sums), memory(rows), memory(targets),
                                                memory(links), padding_idx, scale_grad_by_freq});
  });
  return plan;
}

Plan gather(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out) {
  const int axis = checked_axis("dim", dim, self.rank());
  require_shape(out, index.shape);
  require_dtype(out, self.dtype);
  if (index.numel() == 0) return {};

  Tensor source = with_an_axis(self);
  const Lookup lookup = lookup_on(source, axis, with_an_axis(index));
  const Dims& shape = lookup.indices.shape;
  bool fits = shape.size() == source.rank();
  for (int i = 0; fits && i < shape.size(); ++i) fits = i == axis || shape[i] <= source.shape[i];
  if (!fits) {
    refuse("index has shape ", index.shape, ", but must have the rank of self, whose shape is ",
           self.shape, ", and be no larger on any axis except ", axis, '.');
  }
  source.shape = shape;
  source.strides[axis] = 0;

  Plan plan;
  check(plan, lookup);
  take(plan, with_an_axis(out), source, lookup);
  return plan;
}

Plan index(const Tensor& self, const TensorList& indices, const Tensor& out) {
  if (std::ssize(indices) > self.rank()) {
    refuse("indices has ", indices.size(), " tensors, but self has only ", self.rank(), " axes.");
  }
  std::vector<Lookup> lookups;
  for (int axis = 0; axis < std::ssize(indices); ++axis) {
    if (indices[axis].shape == Dims{0}) continue;
    lookups.push_back(lookup_on(self, axis, indices[axis], /*wraps=*/true));
  }
  // An index of shape [0] may also be one that selects nothing.
  if (out.numel() == 0 && lookups.size() < indices.size()) return {};
  if (lookups.empty()) refuse("indices must hold at least one tensor whose shape is not [0].");
  return look_up(self, lookups, out);
}

Plan nonzero(const Tensor& self, const Tensor& out) {
  // For a tensor without axes, the vendor's adapter passes no rows either.
  if (self.rank() > 0 || out.shape != Dims{0, 0}) require_shape(out, {self.numel(), self.rank()});
  Plan plan;
  const Tensor flags = plan.scratch(DType::Bool, self.shape);
  plan.append(test<"ne">(self.dtype, flags, self, Scalar(int64_t{0})));
  const Tensor rows = plan.contiguous_output(out, DType::Int64);
  plan.append(inplace_zero(rows));
  plan.then([=, shape = plan.resizes(out)](const Memory& memory) {
    const auto* const set = memory(flags).as<const uint8_t>();
    shape->set({kernels::find_nonzero(memory(rows).as<int64_t>(), set, self.shape), self.rank()});
  });
  return plan;
}

}  // namespace hostnpu::ops
