// How a reduction or scan walks its input, decided once for a launch.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/view.h"

namespace hostnpu::kernels {

// A distance in the input and in the output, in elements.
struct Offsets {
  int64_t in = 0;
  int64_t out = 0;
};

// Some axes of a tensor, merged where possible. The first is the one along which runs are read.
class AxisGroup {
 public:
  void add(int64_t size, Offsets step);
  void sort_and_merge();

  int64_t length() const { return axes_[0].size; }
  Offsets step() const { return axes_[0].step; }
  int64_t lines() const { return lines_; }  // The positions on all axes but the first.
  int64_t numel() const { return lines_ * length(); }

  Offsets line_start(int64_t line) const {
    Offsets start;
    for (int axis = 1; line != 0; ++axis) {
      const int64_t rest = axis + 1 == rank_ ? 0 : line / axes_[axis].size;
      const int64_t index = line - rest * axes_[axis].size;
      start.in += index * axes_[axis].step.in;
      start.out += index * axes_[axis].step.out;
      line = rest;
    }
    return start;
  }

 private:
  struct Axis {
    int64_t size = 1;
    Offsets step{1, 1};
  };

  std::array<Axis, kMaxRank> axes_;
  int rank_ = 0;
  int64_t lines_ = 1;
};

// The outputs are cut into strips: up to `width` neighbours on the first kept axis.
struct ReduceLayout {
  static constexpr int64_t kMaxWidth = 1024;

  struct Strip {
    Offsets start;
    int64_t columns;
  };

  // The axes on which `out` has size 1 are reduced, and so is `scanned`. `out` is not empty.
  ReduceLayout(const View& input, const View& out, int scanned = -1);

  int64_t strips() const { return kept.lines() * strips_per_line; }
  Strip strip(int64_t index) const;

  AxisGroup kept;
  AxisGroup reduced;
  // Whether a run holds one element for each output of a strip, or many for one output.
  bool across;
  int64_t width;
  int64_t strips_per_line;
};

}  // namespace hostnpu::kernels
