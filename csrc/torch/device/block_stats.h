// Changes a statistic of the allocator, for all blocks and for one class of sizes.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include "torch/device/block.h"

namespace hostnpu::backend {

using c10::CachingAllocator::Stat;
using c10::CachingAllocator::StatArray;
using c10::CachingAllocator::StatType;

inline Stat& total(StatArray& stats) { return stats[static_cast<size_t>(StatType::AGGREGATE)]; }

inline Stat& of_pool(StatArray& stats, const Block& block) {
  return stats[static_cast<size_t>(block.small ? StatType::SMALL_POOL : StatType::LARGE_POOL)];
}

inline void increase(StatArray& stats, const Block& block, size_t amount) {
  total(stats).increase(amount);
  of_pool(stats, block).increase(amount);
}

inline void decrease(StatArray& stats, const Block& block, size_t amount) {
  total(stats).decrease(amount);
  of_pool(stats, block).decrease(amount);
}

}  // namespace hostnpu::backend
