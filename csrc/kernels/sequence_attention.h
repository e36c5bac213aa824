// Attention for inference: sequences of different lengths, whose keys may lie in a paged cache.
#pragma once

#include <span>

#include "kernels/attention.h"

namespace hostnpu::kernels {

// Where one sequence lies on the batch and position axes of its queries and keys.
struct AttendedSequence {
  int64_t batch;
  int64_t query;
  int64_t queries;
  int64_t key;
  int64_t keys;
  // Its query i attends at most to its keys from i - before to i + after.
  int64_t before;
  int64_t after;
};

// out = softmax(mask(scale * (query @ key^T + query_rope @ key_rope^T) + bias)) @ value. Every view
// has the axes [batch, head, position, size]. A row with nothing to attend to gives zeros.
struct SequenceAttention {
  View query;
  View key;
  View value;
  View out;
  View query_rope;  // Optional, as are the rest.
  View key_rope;
  View lse;      // FLOAT, of size 1: the logarithm of the softmax's denominator.
  View bias;     // [sequence, head, query, key], counted within the sequence.
  View blocked;  // Bytes, shaped like the bias. Non-zero excludes a score.
  // INT32, [sequence, page]. With it, the batch axis of the keys and values counts pages.
  View pages;
  std::span<const AttendedSequence> sequences;
  float scale;
};

inline constinit Kernel<void(const SequenceAttention&)> sequence_attention{"sequence_attention"};

}  // namespace hostnpu::kernels
