// The order in which an elementwise kernel visits its operands, decided once for a launch.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/elementwise.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/tile.h"

namespace hostnpu::kernels {

inline constexpr int kMaxOperands = kMaxInputs + 1;
using Tiles = std::array<Tile, kMaxOperands>;

// Axes are sorted by the output's strides and merged where every operand allows. The innermost
// gives a tile its columns. Its rows come from the next, or from the axis along which a transposed
// input is contiguous, so that both sides use whole cache lines.
class Traversal {
 public:
  // The first operand is the output, which is not empty. The others broadcast to its shape.
  explicit Traversal(std::span<const View* const> operands);

  // Whether the operand is contiguous along the columns, or has one value for them all.
  bool is_dense(int operand) const { return axes_[0].steps[operand] == sizes_[operand]; }
  bool repeats(int operand) const { return axes_[0].steps[operand] == 0; }
  bool is_transposed() const { return transposed_; }
  int64_t columns() const { return axes_[0].size; }

  // Cuts the operands into tiles of at most `elements`. Call it once, before the next two.
  void cut(int64_t elements);

  // Calls body(begin, end) on ranges of tiles, in parallel.
  template <class Body>
  void split(int64_t cost_per_element, const Body& body) const {
    parallel_for(tile_count_, tile_rows_ * tile_columns_ * cost_per_element, body);
  }

  // Calls visit(tiles, rows, columns) for each tile in the range.
  template <class Visitor>
  void for_each(int64_t begin, int64_t end, Visitor&& visit) const {
    std::array<int64_t, kMaxRank> index{};
    for (int64_t axis = 0, rest = begin; rest != 0; rest /= counts_[axis++]) {
      index[axis] = rest % counts_[axis];
    }
    Tiles tiles;
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t column = index[0] * tile_columns_;
      const int64_t row = index[1] * tile_rows_;
      for (int i = 0; i < operand_count_; ++i) {
        std::byte* data = data_[i] + column * axes_[0].steps[i] + row * axes_[1].steps[i];
        for (int axis = 2; axis < rank_; ++axis) data += index[axis] * axes_[axis].steps[i];
        tiles[i] = {data, axes_[1].steps[i], axes_[0].steps[i]};
      }
      visit(tiles, std::min(tile_rows_, axes_[1].size - row),
            std::min(tile_columns_, axes_[0].size - column));
      for (int axis = 0; axis < rank_ && ++index[axis] == counts_[axis]; ++axis) index[axis] = 0;
    }
  }

 private:
  struct Axis {
    int64_t size;
    std::array<int64_t, kMaxOperands> steps;  // In bytes.
  };

  void merge_axes();
  void find_transposed_input();

  int operand_count_;
  std::array<std::byte*, kMaxOperands> data_;
  std::array<int64_t, kMaxOperands> sizes_;
  int rank_ = 0;  // At least 2 once constructed.
  std::array<Axis, kMaxRank> axes_;
  bool transposed_ = false;

  int64_t tile_rows_ = 0;
  int64_t tile_columns_ = 0;
  int64_t tile_count_ = 0;
  std::array<int64_t, kMaxRank> counts_;  // Of tiles along each axis.
};

}  // namespace hostnpu::kernels
