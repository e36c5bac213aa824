// What the attention kernels do to rows of scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/loops/math.h"
#include "kernels/loops/matrix.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

inline constexpr float kExcluded = -std::numeric_limits<float>::infinity();

// One matrix of a view with the axes [batch, head, sequence, size].
struct Head {
  int64_t batch;
  int64_t index;

  Matrix of(const View& view) const {
    const int64_t offset = batch * view.strides[0] + index * view.strides[1];
    return {view.data + offset * size_of(view.dtype),
            view.dtype,
            view.shape[2],
            view.shape[3],
            view.strides[2],
            view.strides[3]};
  }
};

inline void scale_row(float* row, int64_t count, float factor) {
  transform(row, count, [=](Packet x) { return x * factor; }, row);
}

inline void clear(const Matrix& matrix) {
  for (int64_t row = 0; row < matrix.rows; ++row)
    std::fill_n(matrix.floats(row), matrix.columns, 0.0F);
}

// Excludes the scores whose byte in a row of a mask is not zero.
inline void exclude(float* scores, const Matrix& mask) {
  const auto* flags = reinterpret_cast<const uint8_t*>(mask.data);
  for (int64_t j = 0; j < mask.columns; ++j) {
    scores[j] = flags[j * mask.column_stride] != 0 ? kExcluded : scores[j];
  }
}

// Replaces scores by exp(score - max) * factor, and returns their sum.
inline float exponentiate(float* scores, int64_t padded, float max, float factor) {
  const float shift = max == kExcluded ? 0 : max;
  Packet sum = splat(0);
  for (int64_t j = 0; j < padded; j += kLanes) {
    const Packet weight = exp(load(scores + j) - shift) * factor;
    store(scores + j, weight);
    sum += weight;
  }
  return Eigen::internal::predux(sum);
}

// The softmax of one row, a tile of scores at a time.
struct RunningSoftmax {
  float max = kExcluded;
  float sum = 0;

  // Turns scores into weights. When the maximum grows, the weighted sum so far is scaled down.
  // A NaN is passed over by the maximum, and spreads through the sum instead.
  void add(float* scores, int64_t padded, float* weighted, int64_t width) {
    Packet largest = splat(max);
    for (int64_t j = 0; j < padded; j += kLanes)
      largest = load(scores + j) > largest ? load(scores + j) : largest;
    const float grown = Eigen::internal::predux_max(largest);
    if (grown != max && sum != 0) {
      const float shrink = std::exp(max - grown);
      sum *= shrink;
      scale_row(weighted, width, shrink);
    }
    max = grown;
    sum += exponentiate(scores, padded, max, 1);
  }

  void finish(float* weighted, int64_t width) const {
    scale_row(weighted, width, sum == 0 ? 0 : 1 / sum);
  }
};

}  // namespace hostnpu::kernels
