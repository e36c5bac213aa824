#include "kernels/cast.h"

#include "ops/cast.plans.h"
#include "ops/checks.h"
#include "ops/codes.h"
#include "ops/conversions.h"

namespace hostnpu::ops {
namespace {

void require_path(const Tensor& self, DType dtype) {
  if (!dtypes::kLow.contains(self.dtype) && !dtypes::kLow.contains(dtype)) return;
  DTypeSet sources;
  DTypeSet targets;
  for (const CastPath& path : low_precision_paths()) {
    if (path.from.contains(self.dtype)) targets = targets | path.to;
    if (path.to.contains(dtype)) sources = sources | path.from;
  }
  if (targets.contains(dtype)) return;
  const std::string pair = concat("self has dtype ", self.dtype, " and dtype is ", dtype, ", but ");
  if (dtypes::kLow.contains(dtype)) refuse(pair, dtype, " can only be cast from ", sources, '.');
  refuse(pair, self.dtype, " can only be cast to ", targets, '.');
}

void require_whole_bytes(const Tensor& self, DType packed) {
  if (self.rank() > 0 && self.shape.back() % 2 == 0) return;
  refuse("self has shape ", self.shape, ", but must have an even last axis, since ", packed,
         " packs two elements into a byte.");
}

Plan cast_to_nibbles(const Tensor& self, const Tensor& out) {
  require_whole_bytes(self, out.dtype);
  if (out.dtype == DType::Int4 && !self.is_contiguous()) {
    refuse("self has shape ", self.shape, " and strides ", self.strides,
           ", but must be contiguous to be cast to ", out.dtype, '.');
  }
  Plan plan;
  const Tensor source = plan.contiguous(self, self.dtype);
  plan.then(
      [=](const Memory& memory) { kernels::pack_nibbles(nibbles(memory, out), memory(source)); });
  return plan;
}

Plan cast_from_nibbles(const Tensor& self, const Tensor& out) {
  require_whole_bytes(self, self.dtype);
  if (!out.is_contiguous()) {
    refuse("out has shape ", out.shape, " and strides ", out.strides,
           ", but must be contiguous when self has dtype ", self.dtype, '.');
  }
  return Plan(
      [=](const Memory& memory) { kernels::unpack_nibbles(memory(out), nibbles(memory, self)); });
}

}  // namespace

// The formats need not be compared: all that pass the routine checks count as ND.
Plan cast(const Tensor& self, DType dtype, const Tensor& out) {
  require_dtype(out, dtype);
  require_path(self, dtype);
  require_shape(out, self.shape);
  if (bits_of(dtype) == 4) return cast_to_nibbles(self, out);
  if (bits_of(self.dtype) == 4) return cast_from_nibbles(self, out);
  Plan plan;
  if (const ExactRange* range = watched_range(self.dtype, dtype)) {
    plan.then(watch(*range, self, "Cast"));
  }
  plan.copy(out, self);
  return plan;
}

Plan inplace_copy(const Tensor& self_ref, const Tensor& src) {
  require_broadcasts_to(src, self_ref);
  Plan plan;
  plan.copy(self_ref, src);
  return plan;
}

}  // namespace hostnpu::ops
