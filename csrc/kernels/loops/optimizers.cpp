#include "kernels/optimizers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/loops/convert.h"
#include "kernels/loops/parallel.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kStepBlock = 1024;

struct Block {
  float* weight;
  float* mean;
  float* square;
  float* max_square;
  const float* grad;
};

// The factors of one step, worked out in double.
class Update {
 public:
  explicit Update(const AdamWSettings& job)
      : sign_(job.maximize ? -1 : 1),
        decay_(static_cast<float>(1 - job.lr * job.weight_decay)),
        mean_rate_(static_cast<float>(1 - job.beta1)),
        square_rate_(static_cast<float>(1 - job.beta2)),
        beta2_(static_cast<float>(job.beta2)),
        step_size_(static_cast<float>(job.lr / (1 - job.beta1_power))),
        unbias_(static_cast<float>(1 / std::sqrt(1 - job.beta2_power))),
        eps_(static_cast<float>(job.eps)) {}

  template <bool kKeepsMaximum>
  void apply(Block block, int64_t count) const {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      const float grad = sign_ * block.grad[i];
      const float mean = block.mean[i] + mean_rate_ * (grad - block.mean[i]);
      float square = beta2_ * block.square[i] + square_rate_ * grad * grad;
      block.mean[i] = mean;
      block.square[i] = square;
      if constexpr (kKeepsMaximum) {
        const float before = block.max_square[i];
        square = before > square ? before : square;
        block.max_square[i] = square;
      }
      const float change = step_size_ * mean / (std::sqrt(square) * unbias_ + eps_);
      block.weight[i] = block.weight[i] * decay_ - change;
    }
  }

 private:
  float sign_;
  float decay_;
  float mean_rate_;
  float square_rate_;
  float beta2_;
  float step_size_;
  float unbias_;
  float eps_;
};

void run_adamw(const AdamW& job) {
  const Update update(job.settings);
  const DType dtype = job.weight.dtype;
  const Converter widen(dtype, DType::Float);
  const Converter narrow(DType::Float, dtype);
  const std::array views{&job.weight, &job.mean, &job.square, &job.max_square, &job.grad};
  parallel_for(job.weight.numel(), 8, [&](int64_t begin, int64_t end) {
    std::array<std::array<float, kStepBlock>, views.size()> buffers;
    for (int64_t first = begin; first < end; first += kStepBlock) {
      const int64_t count = std::min(kStepBlock, end - first);
      const int64_t offset = first * size_of(dtype);
      std::array<float*, views.size()> values{};
      for (size_t i = 0; i < views.size(); ++i) {
        if (views[i]->data == nullptr) continue;
        values[i] = dtype == DType::Float ? views[i]->as<float>() + first : buffers[i].data();
        if (dtype != DType::Float) widen(values[i], views[i]->data + offset, count);
      }
      const Block block{values[0], values[1], values[2], values[3], values[4]};
      block.max_square == nullptr ? update.apply<false>(block, count)
                                  : update.apply<true>(block, count);
      for (size_t i = 0; dtype != DType::Float && views[i] != &job.grad; ++i) {
        if (values[i] != nullptr) narrow(views[i]->data + offset, values[i], count);
      }
    }
  });
}

const Provide kAdamW(adamw, run_adamw);

}  // namespace
}  // namespace hostnpu::kernels
