// Gives the pages of a range of host memory back to the system.
#pragma once

#include <cstddef>
#include <span>

namespace hostnpu::runtime {

// Returns those that lie wholly in the range. They read as zeros from then on.
std::span<std::byte> release_pages(std::byte* host, size_t bytes, bool is_pinned);

// Zeroes the whole range, and commits nothing for that.
void blank_pages(std::byte* host, size_t bytes, bool is_pinned);

}  // namespace hostnpu::runtime
