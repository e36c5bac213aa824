#include "runtime/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "runtime/host_memory.h"
#include "runtime/limits.h"

namespace hostnpu::runtime {

std::span<std::byte> release_pages(std::byte* host, size_t bytes, bool is_pinned) {
  const auto start = reinterpret_cast<uintptr_t>(host);
  const size_t head = std::min(bytes, round_up(start, page_bytes()) - start);
  const std::span pages(host + head, round_down(bytes - head, page_bytes()));
  if (!pages.empty()) madvise(pages.data(), pages.size(), is_pinned ? MADV_REMOVE : MADV_DONTNEED);
  return pages;
}

void blank_pages(std::byte* host, size_t bytes, bool is_pinned) {
  const std::span<std::byte> pages = release_pages(host, bytes, is_pinned);
  for (const auto edge :
       {std::span(host, pages.data()), std::span(pages.data() + pages.size(), host + bytes)}) {
    // Writing would commit a page that reading does not.
    if (std::ranges::any_of(edge, [](std::byte each) { return each != std::byte{0}; })) {
      std::ranges::fill(edge, std::byte{0});
    }
  }
}

}  // namespace hostnpu::runtime
