// How the allocator rounds requests, and when it splits a block. The options decide much of it.
#pragma once

#include <cstddef>

#include "torch/device/block.h"

namespace hostnpu::backend {

inline constexpr size_t kMiB = size_t{1} << 20;
inline constexpr size_t kLargestSmallBlock = kMiB;

constexpr size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

size_t block_size(size_t bytes);
size_t segment_size(size_t block_size);

// The step by which an expandable segment grows and shrinks.
size_t page_size(const Block& block);

// The bytes at the start of `block` that stay free, so that `size` bytes after them are aligned.
size_t alignment_gap(const Block& block, size_t size);

// An oversize block is never split, so it is kept for requests of about its size.
bool is_oversize(size_t size);
bool is_wasteful(const Block& block, size_t size);
bool should_split(const Block& block, size_t size);

}  // namespace hostnpu::backend
