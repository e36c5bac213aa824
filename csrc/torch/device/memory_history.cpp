#include "torch/device/memory_history.h"

#include <algorithm>
#include <chrono>

namespace hostnpu::backend {
namespace {

// From the earlier time, so that a plot never shows less memory than was in use.
MemorySample merge(const MemorySample& earlier, const MemorySample& later) {
  return {earlier.time_ns, std::max(earlier.allocated, later.allocated),
          std::max(earlier.reserved, later.reserved)};
}

}  // namespace

void MemoryHistory::add(int64_t allocated, int64_t reserved) {
  if (changes_ / changes_per_sample_ == limit_) {
    for (size_t index = 0; index < limit_; index += 2) {
      samples_[index / 2] = merge(samples_[index], samples_[std::min(index + 1, limit_ - 1)]);
    }
    samples_.resize((limit_ + 1) / 2);
    changes_per_sample_ *= 2;
  }
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  const MemorySample sample{now.count(), allocated, reserved};
  if (changes_++ / changes_per_sample_ == samples_.size()) {
    samples_.push_back(sample);
  } else {
    samples_.back() = merge(samples_.back(), sample);
  }
}

}  // namespace hostnpu::backend
