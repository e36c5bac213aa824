#include "kernels/loops/reduce_layout.h"

#include <algorithm>

#include "kernels/loops/parallel.h"

namespace hostnpu::kernels {
namespace {

// A run shorter than this costs more to start than gathering one from another axis would.
constexpr int64_t kShortRun = 8;

// Orders strides by how well they suit a run. A broadcast axis, of stride 0, comes last.
uint64_t sparseness(Offsets step) { return static_cast<uint64_t>(step.in) - 1; }

}  // namespace

void AxisGroup::add(int64_t size, Offsets step) {
  if (size != 1) axes_[rank_++] = {size, step};
}

void AxisGroup::sort_and_merge() {
  for (int i = 1; i < rank_; ++i) {
    for (int j = i; j > 0 && sparseness(axes_[j].step) < sparseness(axes_[j - 1].step); --j) {
      std::swap(axes_[j], axes_[j - 1]);
    }
  }
  int last = 0;
  for (int i = 1; i < rank_; ++i) {
    Axis& inner = axes_[last];
    if (axes_[i].step.in == inner.size * inner.step.in &&
        axes_[i].step.out == inner.size * inner.step.out) {
      inner.size *= axes_[i].size;
    } else {
      axes_[++last] = axes_[i];
    }
  }
  rank_ = last + 1;
  for (int i = 1; i < rank_; ++i) lines_ *= axes_[i].size;
}

ReduceLayout::ReduceLayout(const View& input, const View& out, int scanned) {
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    const bool collapses = out.shape[axis] == 1;
    (collapses || axis == scanned ? reduced : kept)
        .add(input.shape[axis], {input.strides[axis], collapses ? 0 : out.strides[axis]});
  }
  kept.sort_and_merge();
  reduced.sort_and_merge();
  across = std::min(kept.length(), reduced.length()) < kShortRun
               ? kept.length() > reduced.length()
               : sparseness(kept.step()) < sparseness(reduced.step());
  const int64_t worth_a_task = kGrain / std::max<int64_t>(reduced.numel(), 1);
  width = std::min(across ? kMaxWidth : std::clamp<int64_t>(worth_a_task / 4, 1, kMaxWidth),
                   kept.length());
  strips_per_line = ceil_div(kept.length(), width);
}

ReduceLayout::Strip ReduceLayout::strip(int64_t index) const {
  const int64_t column = index % strips_per_line * width;
  const Offsets line = kept.line_start(index / strips_per_line);
  return {{line.in + column * kept.step().in, line.out + column * kept.step().out},
          std::min(width, kept.length() - column)};
}

}  // namespace hostnpu::kernels
