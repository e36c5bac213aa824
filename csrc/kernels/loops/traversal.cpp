#include "kernels/loops/traversal.h"

#include <algorithm>

namespace hostnpu::kernels {

Traversal::Traversal(std::span<const View* const> operands)
    : operand_count_(static_cast<int>(operands.size())) {
  for (int i = 0; i < operand_count_; ++i) {
    data_[i] = operands[i]->data;
    sizes_[i] = size_of(operands[i]->dtype);
  }
  const View& out = *operands[0];
  for (int from_end = 1; from_end <= out.rank(); ++from_end) {
    Axis axis{out.shape[out.rank() - from_end], {}};
    if (axis.size == 1) continue;
    for (int i = 0; i < operand_count_; ++i) {
      const View& view = *operands[i];
      const int own = view.rank() - from_end;
      if (own >= 0 && view.shape[own] != 1) axis.steps[i] = view.strides[own] * sizes_[i];
    }
    // Along an axis where the output repeats, only the last write would last.
    if (axis.steps[0] == 0) {
      for (int i = 1; i < operand_count_; ++i) data_[i] += (axis.size - 1) * axis.steps[i];
      continue;
    }
    int place = rank_++;
    for (; place > 0 && axes_[place - 1].steps[0] > axis.steps[0]; --place) {
      axes_[place] = axes_[place - 1];
    }
    axes_[place] = axis;
  }
  merge_axes();
  if (rank_ == 0) axes_[rank_++] = {1, sizes_};
  if (rank_ == 1) axes_[rank_++] = {1, {}};
  find_transposed_input();
}

void Traversal::merge_axes() {
  int last = 0;
  for (int next = 1; next < rank_; ++next) {
    bool continues = true;
    for (int i = 0; i < operand_count_; ++i) {
      continues &= axes_[next].steps[i] == axes_[last].steps[i] * axes_[last].size;
    }
    if (continues) {
      axes_[last].size *= axes_[next].size;
    } else {
      axes_[++last] = axes_[next];
    }
  }
  rank_ = std::min(rank_, last + 1);
}

void Traversal::find_transposed_input() {
  for (int i = 1; i < operand_count_; ++i) {
    if (axes_[0].steps[i] <= sizes_[i]) continue;
    for (int axis = 1; axis < rank_; ++axis) {
      if (axes_[axis].steps[i] != sizes_[i]) continue;
      std::rotate(&axes_[1], &axes_[axis], &axes_[axis] + 1);
      transposed_ = true;
      return;
    }
  }
}

void Traversal::cut(int64_t elements) {
  constexpr int64_t kTransposedRows = 64;
  const int64_t least_rows = transposed_ ? std::min(axes_[1].size, kTransposedRows) : 1;
  if (axes_[0].size * axes_[1].size <= elements) {
    tile_columns_ = axes_[0].size;
    tile_rows_ = axes_[1].size;
    counts_[0] = counts_[1] = 1;
  } else {
    tile_columns_ = std::min(axes_[0].size, elements / least_rows);
    tile_rows_ = std::min(axes_[1].size, elements / tile_columns_);
    counts_[0] = ceil_div(axes_[0].size, tile_columns_);
    counts_[1] = ceil_div(axes_[1].size, tile_rows_);
  }
  tile_count_ = counts_[0] * counts_[1];
  for (int axis = 2; axis < rank_; ++axis) {
    counts_[axis] = axes_[axis].size;
    tile_count_ *= counts_[axis];
  }
}

}  // namespace hostnpu::kernels
