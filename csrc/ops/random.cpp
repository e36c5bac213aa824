#include "kernels/random.h"

#include <cmath>

#include "ops/checks.h"
#include "ops/random.plans.h"

namespace hostnpu::ops {
namespace {

// A plan that calls draw(view, sequence) on `out` in row-major order, whatever its layout.
template <class Draw>
Plan drawing(const Tensor& out, int64_t seed, int64_t offset, const Draw& draw) {
  const kernels::Sequence sequence{static_cast<uint64_t>(seed), static_cast<uint64_t>(offset)};
  Plan plan;
  const Tensor to = plan.contiguous_output(out, out.dtype);
  plan.then([=](const Memory& memory) { draw(memory(to), sequence); });
  return plan;
}

void require_probability(double p) {
  if (p >= 0 && p <= 1) return;
  refuse("p is ", p, ", but must be in the range [0, 1].");
}

void require_bits(const Tensor& mask, int64_t count) {
  const int64_t bytes = (count / 128 + (count % 128 == 0 ? 0 : 1)) * 16;
  if (mask.numel() == bytes) return;
  refuse("mask has shape ", mask.shape, ", but must have ", bytes, " bytes for ", count,
         " elements.");
}

}  // namespace

Plan inplace_normal(const Tensor& self, float mean, float std, int64_t seed, int64_t offset) {
  if (std::isnan(std) || std < 0) refuse("std is ", std, ", but must be at least 0.");
  return drawing(self, seed, offset, [=](const kernels::View& out, kernels::Sequence sequence) {
    kernels::draw_normal(out, mean, std, sequence);
  });
}

Plan inplace_uniform(const Tensor& self, double from, double to, int64_t seed, int64_t offset) {
  require_fits("from", Scalar(from), self.dtype);
  require_fits("to", Scalar(to), self.dtype);
  const double range = to - from;
  if (!std::isfinite(range) || range < 0 || !Scalar(range).fits(self.dtype)) {
    refuse("from and to are ", from, " and ", to,
           ", but to - from must be at least 0, and finite in ", self.dtype, '.');
  }
  return drawing(self, seed, offset, [=](const kernels::View& out, kernels::Sequence sequence) {
    kernels::draw_uniform(out, from, to, sequence);
  });
}

// The probability is never rounded to the dtype that it comes with.
Plan dropout_gen_mask_v2(std::span<const int64_t> shape, double p, int64_t seed, int64_t offset,
                         DType /*p_data_type*/, const Tensor& mask) {
  require_probability(p);
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) {
      refuse("shape is [", join(shape), "], but must be the shape of a tensor.");
    }
  }
  require_bits(mask, count);
  return drawing(mask, seed, offset, [=](const kernels::View& out, kernels::Sequence sequence) {
    kernels::draw_mask(out, p, sequence);
  });
}

Plan dropout_do_mask(const Tensor& self, const Tensor& mask, double p, const Tensor& out) {
  require_probability(p);
  require_shape(out, self.shape);
  require_dtype(out, self.dtype);
  if (mask.dtype == DType::Bool) {
    require_shape(mask, self.shape);
  } else {
    require_bits(mask, self.numel());
  }
  Plan plan;
  const Tensor from = plan.contiguous(self, self.dtype);
  const Tensor kept = plan.contiguous(mask, mask.dtype);
  const Tensor to = plan.contiguous_output(out, out.dtype);
  const double scale = p == 1 ? 0 : 1 / (1 - p);
  plan.then([=](const Memory& memory) {
    kernels::apply_mask(memory(to), memory(from), memory(kept), scale);
  });
  return plan;
}

}  // namespace hostnpu::ops
