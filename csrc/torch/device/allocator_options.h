// PYTORCH_NPU_ALLOC_CONF.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <optional>
#include <string_view>

namespace hostnpu::backend {

// Sizes are in bytes. The comments give the keys.
struct AllocatorOptions {
  size_t max_split_size = std::numeric_limits<size_t>::max();  // max_split_size_mb
  size_t max_unsplit_excess = size_t{20} << 20;                // max_non_split_rounding_mb
  size_t shared_segment = size_t{20} << 20;                    // large_segment_size_mb
  bool expandable = false;                                     // expandable_segments
  std::optional<size_t> expandable_page;                       // segment_size_mb
  size_t alignment = size_t{16} << 10;                         // base_addr_aligned_kb
  bool giant_pages = false;                                    // page_size
  double memory_fraction = 1;                                  // per_process_memory_fraction
  double collection_threshold = 0;                             // garbage_collection_threshold
  std::array<size_t, 16> divisions{};  // roundup_power2_divisions, for 1 MiB, 2 MiB, 4 MiB...
};

// Throws on a bad entry, and then changes nothing. `origin` names the text in the message.
void set_allocator_options(std::string_view origin, std::string_view text);

const AllocatorOptions& allocator_options();

}  // namespace hostnpu::backend
