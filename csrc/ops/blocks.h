// Composes a fused operator from other plans a block of rows at a time, so that the values between
// them need little workspace and stay in the cache.
#pragma once

#include <functional>

#include "ops/plan.h"

namespace hostnpu::ops {

// 256 KiB of float32: enough for a kernel to share among threads, and little enough for their
// cache.
inline constexpr int64_t kBlockElements = 1 << 16;

// A range on each of the leading axes.
struct Block {
  Dims starts;
  Dims sizes;

  // That part of a tensor, with all of its axes. A leading axis of size 1 broadcasts.
  Tensor operator()(Tensor tensor) const;
};

// `make_part` is called again while the plan runs, so it captures by value. A row is one position
// on the `leading` axes, and `row_elements` is about how much scratch a part needs for it.
void for_each_block(Plan& plan, const Dims& leading, int64_t row_elements,
                    std::function<Plan(const Block&)> make_part);

// Sums `terms` over the axes on which `out` broadcasts to them, and stores or adds the result.
void sum_into(Plan& plan, const Tensor& out, const Tensor& terms, bool accumulates);

}  // namespace hostnpu::ops
