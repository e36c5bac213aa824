// Attention in tiles: no matrix of all scores is ever held.
#pragma once

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// out = dropout(softmax(mask(scale * (query @ key^T + bias)))) @ value. Every view has the axes
// [batch, head, sequence, size]. The key heads divide the query heads. A row with nothing to
// attend to gives zeros.
struct Attention {
  View query;
  View key;
  View value;
  View out;
  View row_max;  // FLOAT, [batch, head, query, any]: the largest score of each row, repeated.
  View row_sum;  // Likewise the sum of exp(score - max).
  View bias;     // Optional, [batch, head, query, key].
  View blocked;  // Optional bytes, shaped like the bias. Non-zero excludes a score.
  View kept;     // Optional bits, one per score in row-major order. Zero drops it.
  int64_t first_kept_bit;
  float scale;
  float keep_probability;
  // Query i attends at most to the keys from i - before to i + after. That range is extended to
  // the first `prefix` keys, which is only for a `before` that excludes nothing.
  int64_t before;
  int64_t after;
  int64_t prefix;
};

struct AttentionGradients {
  View out;
  View query;  // FLOAT with contiguous rows, since it is summed over tiles.
  View key;
  View value;
  View bias;      // Optional, shaped like it. Left alone where the window excludes a whole tile.
  View row_dots;  // Scratch: FLOAT, contiguous, [batch, head, query].
};

inline constexpr int64_t kMaxHeadSize = 768;

inline constinit Kernel<void(const Attention&)> attention{"attention"};

// Reads `out` and the row statistics of the forward pass.
inline constinit Kernel<void(const Attention&, const AttentionGradients&)> attention_backward{
    "attention_backward"};

}  // namespace hostnpu::kernels
