// Operators that only put the elements of a tensor in other places.
#include <algorithm>
#include <cmath>

#include "ops/checks.h"
#include "ops/indexing.plans.h"
#include "ops/rearranging.plans.h"

namespace hostnpu::ops {
namespace {

Plan copy_of(const Tensor& view, const Tensor& out) {
  require_shape(out, view.shape);
  require_dtype(out, view.dtype);
  Plan plan;
  plan.copy(out, view);
  return plan;
}

// Each axis of `self` is repeated as a whole, or with `interleaves` position by position.
Plan repeat_axes(const Tensor& self, std::span<const int64_t> repeats, bool interleaves,
                 const Tensor& out) {
  Dims shape = self.shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (repeats[axis] < 0 || __builtin_mul_overflow(shape[axis], repeats[axis], &shape[axis])) {
      refuse("repeats holds ", repeats[axis], ", but must hold counts that are not negative.");
    }
  }
  require_shape(out, shape);
  Tensor from = self;
  Tensor to = out;
  from.shape = from.strides = to.strides = {};
  const auto add_axis = [&](int64_t size, int64_t from_stride, int64_t to_stride) {
    if (size == 1) return;
    if (from.rank() == kMaxRank)
      lacks("Repeating so many axes of ", self.shape, " is not implemented.");
    from.shape.push_back(size);
    from.strides.push_back(from_stride);
    to.strides.push_back(to_stride);
  };
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t stride = out.strides[axis];
    add_axis(repeats[axis], 0, interleaves ? stride : stride * self.shape[axis]);
    add_axis(self.shape[axis], self.strides[axis], interleaves ? stride * repeats[axis] : stride);
  }
  to.shape = from.shape;
  return copy_of(from, to);
}

// A vector of source(j) for each position j.
template <class Source>
Tensor source_positions(Plan& plan, int64_t count, Source source) {
  const Tensor positions = plan.scratch(DType::Int64, {count});
  plan.then([=](const Memory& memory) {
    auto* const values = memory(positions).as<int64_t>();
    for (int64_t j = 0; j < count; ++j) values[j] = source(j);
  });
  return positions;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis.
void roll_from(Plan& plan, int axis, const Dims& shifts, const Tensor& self, const Tensor& out) {
  if (axis == self.rank()) return plan.copy(out, self);
  const int64_t shift = shifts[axis];
  const int64_t rest = self.shape[axis] - shift;
  roll_from(plan, axis + 1, shifts, self.narrow(axis, 0, rest), out.narrow(axis, shift, rest));
  if (shift > 0)
    roll_from(plan, axis + 1, shifts, self.narrow(axis, rest, shift), out.narrow(axis, 0, shift));
}

}  // namespace

Plan permute(const Tensor& self, std::span<const int64_t> dims, const Tensor& out) {
  Tensor view = self;
  unsigned seen = 0;
  for (int axis = 0; axis < std::min<int64_t>(self.rank(), std::ssize(dims)); ++axis) {
    const int source = checked_axis("An entry of dims", dims[axis], self.rank());
    seen |= 1U << source;
    view.shape[axis] = self.shape[source];
    view.strides[axis] = self.strides[source];
  }
  if (std::ssize(dims) != self.rank() || seen != (1U << self.rank()) - 1) {
    refuse("dims is [", join(dims), "], but must name each of the ", self.rank(), " axes once.");
  }
  return copy_of(view, out);
}

Plan slice(const Tensor& self, int64_t dim, int64_t start, int64_t end, int64_t step,
           const Tensor& out) {
  if (step < 1) refuse("step is ", step, ", but must be positive.");
  const int axis = checked_axis("dim", dim, self.rank());
  const int64_t size = self.shape[axis];
  const auto within = [&](int64_t position) {
    return std::clamp<int64_t>(position < 0 ? position + size : position, 0, size);
  };
  const int64_t length = within(end) - within(start);
  Tensor view =
      self.narrow(axis, length > 0 ? within(start) : 0, length > 0 ? (length - 1) / step + 1 : 0);
  if (view.shape[axis] > 1) view.strides[axis] *= step;
  return copy_of(view, out);
}

Plan repeat(const Tensor& self, std::span<const int64_t> repeats, const Tensor& out) {
  if (std::ssize(repeats) < self.rank() || std::ssize(repeats) > kMaxRank) {
    refuse("repeats has ", repeats.size(), " entries, but must have from ", self.rank(), " to ",
           kMaxRank, '.');
  }
  return repeat_axes(self.with_rank(static_cast<int>(repeats.size())), repeats,
                     /*interleaves=*/false, out);
}

Plan repeat_interleave_int_with_dim(const Tensor& self, int64_t repeats, int64_t dim,
                                    const Tensor& out) {
  Dims counts = Dims::filled(std::max(self.rank(), 1), 1);
  counts[checked_axis("dim", dim, self.rank())] = repeats;
  return repeat_axes(self.with_rank(1), {counts.begin(), counts.end()}, /*interleaves=*/true, out);
}

Plan roll(const Tensor& self, std::span<const int64_t> shifts, std::span<const int64_t> dims,
          const Tensor& out) {
  if (shifts.size() != std::max<size_t>(dims.size(), 1)) {
    refuse("shifts is [", join(shifts), "] and dims is [", join(dims),
           "], but there must be a shift for each axis, or one without any.");
  }
  require_shape(out, self.shape);
  require_dtype(out, self.dtype);
  Plan plan;
  if (self.numel() == 0) return plan;
  if (self.rank() == 0 && !dims.empty())
    refuse("dims is [", join(dims), "], but self has no axes.");
  const bool flattens = dims.empty();
  const Tensor from = flattens ? plan.contiguous(self, self.dtype).view({self.numel()}) : self;
  const Tensor to = flattens ? plan.contiguous_output(out, out.dtype).view({self.numel()}) : out;
  Dims totals = Dims::filled(from.rank(), 0);
  for (size_t index = 0; index < shifts.size(); ++index) {
    const int axis = dims.empty() ? 0 : checked_axis("An entry of dims", dims[index], self.rank());
    const int64_t size = from.shape[axis];
    totals[axis] = (totals[axis] + shifts[index] % size + size) % size;
  }
  roll_from(plan, 0, totals, from, to);
  return plan;
}

Plan reflection_pad1d(const Tensor& self, std::span<const int64_t> padding, const Tensor& out) {
  const int64_t size = self.shape.back();
  const auto fits = [&](int64_t pad) { return pad < size && pad > -size; };
  if (padding.size() != 2 || !std::ranges::all_of(padding, fits) ||
      size + padding[0] + padding[1] < 1) {
    lacks("padding is [", join(padding), "], but must be two numbers below the last axis of self, ",
          size, '.');
  }
  Plan plan;
  const Tensor sources =
      source_positions(plan, size + padding[0] + padding[1], [=, left = padding[0]](int64_t j) {
        return size - 1 - std::abs(size - 1 - std::abs(j - left));
      });
  plan.append(gather_v2(self, -1, sources, out));
  return plan;
}

Plan upsample_nearest2d(const Tensor& self, std::span<const int64_t> output_size,
                        const Tensor& out) {
  if (output_size.size() != 2 || std::ranges::min(output_size) < 1 ||
      self.shape[2] * self.shape[3] == 0) {
    refuse("outputSize is [", join(output_size), "] and self has shape ", self.shape,
           ", but both need a height and a width above 0.");
  }
  require_shape(out, {self.shape[0], self.shape[1], output_size[0], output_size[1]});
  Plan plan;
  // In float32, as PyTorch and llama.cpp compute it.
  const auto nearest = [&](int axis) {
    const int64_t size = self.shape[axis];
    const float scale = static_cast<float>(size) / static_cast<float>(out.shape[axis]);
    return source_positions(plan, out.shape[axis], [=](int64_t j) {
      return std::min(static_cast<int64_t>(static_cast<float>(j) * scale), size - 1);
    });
  };
  const Tensor rows = nearest(2).unsqueeze(1);
  const Tensor columns = nearest(3);
  const Tensor whole = rows.select(1, 0).narrow(0, 0, 0);
  plan.append(index(self, {whole, whole, rows, columns}, out));
  return plan;
}

}  // namespace hostnpu::ops
