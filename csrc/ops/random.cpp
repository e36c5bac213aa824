#include "kernels/random.h"

#include <array>
#include <cmath>
#include <vector>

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
  if (mask.numel() >= bytes) return;
  refuse("mask has shape ", mask.shape, ", but must have ", bytes, " bytes for ", count,
         " elements.");
}

// Runs make(seed, offset) with the values that these tensors have by then.
template <class Make>
Plan seeded_on_device(const Tensor& seed, const Tensor& offset, int64_t more, const Make& make) {
  require_one_element(seed);
  require_one_element(offset);
  Plan plan([=](const Memory& memory) {
    const uint64_t position = *memory(offset).as<uint64_t>() + static_cast<uint64_t>(more);
    memory.run(make(*memory(seed).as<int64_t>(), static_cast<int64_t>(position)));
  });
  plan.reserve(make(0, 0));
  return plan;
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

Plan dropout_gen_mask(std::span<const int64_t> shape, double p, int64_t seed, int64_t offset,
                      const Tensor& mask) {
  return dropout_gen_mask_v2(shape, p, seed, offset, DType::Float, mask);
}

Plan dropout_v3_grad(const Tensor& grad_output, const Tensor& mask, double scale,
                     const Tensor& out) {
  require_shape(out, grad_output.shape);
  require_dtype(out, grad_output.dtype);
  if (mask.dtype == DType::Bool) {
    require_shape(mask, grad_output.shape);
  } else {
    require_bits(mask, grad_output.numel());
  }
  Plan plan;
  const Tensor from = plan.contiguous(grad_output, grad_output.dtype);
  const Tensor kept = plan.contiguous(mask, mask.dtype);
  const Tensor to = plan.contiguous_output(out, out.dtype);
  plan.then([=](const Memory& memory) {
    kernels::apply_mask(memory(to), memory(from), memory(kept), scale);
  });
  return plan;
}

Plan dropout_do_mask(const Tensor& self, const Tensor& mask, double p, const Tensor& out) {
  require_probability(p);
  return dropout_v3_grad(self, mask, p == 1 ? 0 : 1 / (1 - p), out);
}

Plan dropout_v3(const Tensor& self, const OptionalTensor& noise_shape, double p, uint64_t seed,
                uint64_t offset, const Tensor& out, const Tensor& mask) {
  if (noise_shape) lacks("noiseShape is given, but must be null.");
  Plan plan;
  plan.append(dropout_gen_mask(std::array{self.numel()}, p, seed, offset, mask));
  plan.append(dropout_do_mask(self, mask, p, out));
  return plan;
}

Plan inplace_normal_tensor(const Tensor& self, float mean, float std, const Tensor& seed,
                           const Tensor& offset, uint64_t offset_intragraph) {
  return seeded_on_device(seed, offset, offset_intragraph, [=](int64_t key, int64_t position) {
    return inplace_normal(self, mean, std, key, position);
  });
}

Plan inplace_uniform_tensor(const Tensor& self, double from, double to, const Tensor& seed,
                            const Tensor& offset, uint64_t offset_intragraph) {
  return seeded_on_device(seed, offset, offset_intragraph, [=](int64_t key, int64_t position) {
    return inplace_uniform(self, from, to, key, position);
  });
}

Plan dropout_gen_mask_v2_tensor(std::span<const int64_t> shape, double p, const Tensor& seed,
                                const Tensor& offset, uint64_t offset_intragraph,
                                DType /*p_data_type*/, const Tensor& mask) {
  const std::vector<int64_t> sizes(shape.begin(), shape.end());
  return seeded_on_device(seed, offset, offset_intragraph, [=](int64_t key, int64_t position) {
    return dropout_gen_mask(sizes, p, key, position, mask);
  });
}

Plan dropout_v3_tensor(const Tensor& self, const OptionalTensor& noise_shape, double p,
                       const Tensor& seed, const Tensor& offset, uint64_t offset_intragraph,
                       const Tensor& out, const Tensor& mask) {
  return seeded_on_device(seed, offset, offset_intragraph, [=](int64_t key, int64_t position) {
    return dropout_v3(self, noise_shape, p, key, position, out, mask);
  });
}

}  // namespace hostnpu::ops
