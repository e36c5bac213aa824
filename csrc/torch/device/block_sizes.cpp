#include "torch/device/block_sizes.h"

#include <algorithm>
#include <bit>

#include "torch/device/allocator_options.h"
#include "torch/device/chip.h"
#include "torch/device/options.h"

namespace hostnpu::backend {
namespace {

constexpr size_t kGranule = 512;
constexpr size_t kSmallSegment = 2 * kMiB;
constexpr size_t kSmallestLoneBlock = 10 * kMiB;  // From here up, a block gets its own segment.
constexpr size_t kGiantPage = 1024 * kMiB;
constexpr size_t kLargestRequest = size_t{1} << 62;  // Beyond any device; rounding cannot wrap.

// Into how many sizes the range between two powers of two is divided.
size_t divisions_for(size_t size) {
  const auto& divisions = allocator_options().divisions;
  const size_t doublings = std::bit_width(std::max(size / kMiB, size_t{1})) - 1;
  return divisions.at(std::min(doublings, divisions.size() - 1));
}

}  // namespace

size_t block_size(size_t bytes) {
  static const size_t padding = chip_traits().allocationPadding;
  const size_t size = std::min(bytes, kLargestRequest) + padding;
  const size_t divisions = divisions_for(size);
  const bool is_divided = divisions > 1 && size > kGranule * divisions;
  return round_up(size, is_divided ? std::bit_floor(size) / divisions : kGranule);
}

size_t segment_size(size_t block_size) {
  if (!options().memory_caching) return block_size;
  if (block_size <= kLargestSmallBlock) return kSmallSegment;
  const AllocatorOptions& chosen = allocator_options();
  if (chosen.giant_pages) return round_up(block_size, kGiantPage);
  return block_size < kSmallestLoneBlock ? chosen.shared_segment
                                         : round_up(block_size, kSmallSegment);
}

size_t page_size(const Block& block) {
  if (block.small) return kSmallSegment;
  const AllocatorOptions& chosen = allocator_options();
  return chosen.giant_pages ? kGiantPage : chosen.expandable_page.value_or(chosen.shared_segment);
}

size_t alignment_gap(const Block& block, size_t size) {
  const size_t alignment = allocator_options().alignment;
  if (block.expandable == nullptr || size < kSmallSegment || alignment == 0) return 0;
  const auto address = reinterpret_cast<uintptr_t>(block.address);
  const size_t gap = round_up(address, alignment) - address;
  return gap + size <= block.size ? gap : 0;
}

bool is_oversize(size_t size) { return size >= allocator_options().max_split_size; }

bool is_wasteful(const Block& block, size_t size) {
  return is_oversize(size) ? block.size >= size + allocator_options().max_unsplit_excess
                           : is_oversize(block.size);
}

bool should_split(const Block& block, size_t size) {
  const size_t rest = block.size - size;
  if (block.small || allocator_options().expandable) return rest >= kGranule;
  return rest > kLargestSmallBlock && !is_oversize(size);
}

}  // namespace hostnpu::backend
