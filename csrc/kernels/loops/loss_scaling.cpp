#include "kernels/loss_scaling.h"

#include <atomic>
#include <cmath>
#include <limits>

#include "kernels/loops/positional.h"

namespace hostnpu::kernels {
namespace {

bool run_unscale(const View& values, float factor) {
  std::atomic<bool> found = false;
  const auto scale = [&found, factor](float* out, const float* in, int64_t, int64_t count) {
    int32_t finite = 0;
#pragma omp simd reduction(+ : finite)
    for (int64_t i = 0; i < count; ++i) {
      finite += std::abs(in[i]) <= std::numeric_limits<float>::max() ? 1 : 0;
      out[i] = in[i] * factor;
    }
    if (finite != count) found = true;
  };
  transform_blocks<float>(values, values, scale);
  return found;
}

const Provide kUnscale(unscale, run_unscale);

}  // namespace
}  // namespace hostnpu::kernels
