#include "runtime/arena.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "runtime/dry.h"
#include "runtime/host_memory.h"
#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

constexpr size_t kDeviceAlignment = 512;  // Assumed. llama.cpp relies on 128.
constexpr size_t kSmallestChunk = 32 * kMiB;
constexpr size_t kLargestSharedChunk = 4 * kGiB;
// Before and after a chunk, so that an address just outside it is never taken for the host's.
constexpr size_t kGapBytes = kHugePageBytes;

// Without MAP_NORESERVE, the kernel's heuristic refuses a mapping larger than the host's memory.
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

bool map_at(std::byte* address, size_t bytes, int flags, int file) {
  return mmap(address, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, 0) != MAP_FAILED;
}

size_t distance_to_multiple(const std::byte* address, size_t unit) {
  const auto value = reinterpret_cast<uintptr_t>(address);
  return round_up(value, unit) - value;
}

// Returns a file that both views show, or -1.
int share_pages(const Extent& extent) {
  const int file = memfd_create("hostnpu-pinned", MFD_CLOEXEC);
  if (file < 0) return -1;
  if (ftruncate(file, static_cast<off_t>(extent.bytes)) == 0 &&
      map_at(extent.address, extent.bytes, MAP_SHARED, file) &&
      map_at(extent.host, extent.bytes, MAP_SHARED, file)) {
    return file;
  }
  close(file);
  return -1;
}

}  // namespace

bool map_fresh_pages(std::byte* host, size_t bytes) { return map_at(host, bytes, kAnonymous, -1); }

size_t largest_pinned_chunk() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return round_down(limit.rlim_cur, page_bytes());
}

Arena::Arena(Kind kind)
    : kind_(kind),
      alignment_(kind == Kind::SmallPages  ? kDeviceAlignment
                 : kind == Kind::HugePages ? kHugePageBytes
                                           : page_bytes()) {}

std::optional<Extent> Arena::allocate(size_t bytes) {
  bytes = round_up(bytes, alignment_);
  if (free_by_size_.empty() || free_by_size_.rbegin()->first < bytes) {
    // Sizes that double keep the chunks few, also for a buffer that is freed to be made larger.
    const size_t generous = std::bit_ceil(
        std::max(bytes, std::clamp(mapped_bytes_, kSmallestChunk, kLargestSharedChunk)));
    const size_t largest = kind_ == Kind::Pinned ? largest_pinned_chunk() : generous;
    if (bytes > largest || (!grow(std::min(generous, largest)) &&
                            !grow(std::min(round_up(bytes, kHugePageBytes), largest)))) {
      return std::nullopt;
    }
  }
  const auto [size, address] = *free_by_size_.lower_bound({bytes, nullptr});
  if (size > bytes) add_free(address + bytes, size - bytes);
  remove_free(address, size);
  const Extent& chunk = find_chunk(address)->extent;
  return Extent{address, chunk.host + (address - chunk.address), bytes};
}

void Arena::release(const Extent& extent) {
  if (find_chunk(extent.address)->inherited) return;
  std::byte* begin = extent.address;
  std::byte* end = begin + extent.bytes;
  if (const auto after = free_by_address_.find(end); after != free_by_address_.end()) {
    end += after->second;
    remove_free(after->first, after->second);
  }
  if (auto before = free_by_address_.lower_bound(begin); before != free_by_address_.begin()) {
    --before;
    if (before->first + before->second == begin) {
      begin = before->first;
      remove_free(before->first, before->second);
    }
  }
  add_free(begin, end - begin);

  // Return the pages that this extent touches and that are now wholly free.
  const size_t page = page_bytes();
  const auto start = reinterpret_cast<uintptr_t>(extent.address);
  const uintptr_t first =
      std::max(round_down(start, page), round_up(reinterpret_cast<uintptr_t>(begin), page));
  const uintptr_t last = std::min(round_up(start + extent.bytes, page),
                                  round_down(reinterpret_cast<uintptr_t>(end), page));
  if (first < last) {
    madvise(extent.host + static_cast<ptrdiff_t>(first - start), last - first,
            kind_ == Kind::Pinned ? MADV_REMOVE : MADV_DONTNEED);
  }
}

void Arena::detach_from_parent() {
  for (auto& [address, chunk] : chunks_) {
    if (std::exchange(chunk.inherited, true)) continue;
    map_at(chunk.extent.address, chunk.extent.bytes, MAP_PRIVATE | MAP_NORESERVE, chunk.file);
  }
  free_by_address_.clear();
  free_by_size_.clear();
}

bool Arena::meets(const void* address, size_t bytes) const {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  return std::ranges::any_of(chunks_, [&](const auto& entry) {
    const Extent& extent = entry.second.extent;
    const uintptr_t first = reinterpret_cast<uintptr_t>(extent.address) - kGapBytes;
    return begin < first ? bytes > first - begin : begin - first < extent.bytes + (2 * kGapBytes);
  });
}

const Arena::Chunk* Arena::find_chunk(const void* address) const {
  const auto after = chunks_.upper_bound(address);
  if (after == chunks_.begin()) return nullptr;
  const Chunk& chunk = std::prev(after)->second;
  const void* const end = chunk.extent.address + chunk.extent.bytes;
  return std::less{}(address, end) ? &chunk : nullptr;
}

bool Arena::grow(size_t bytes) {
  // The runtime's view follows the program's, which also keeps the free ranges of chunks apart.
  const size_t reserved = (2 * (bytes + kGapBytes)) + kHugePageBytes;
  void* const base = mmap(nullptr, reserved, PROT_NONE, kAnonymous, -1, 0);
  if (base == MAP_FAILED) return false;
  auto* address = static_cast<std::byte*>(base);
  address += distance_to_multiple(address, kHugePageBytes) + kGapBytes;

  Chunk chunk{{address, address + bytes + kGapBytes, bytes}};
  if (kind_ == Kind::Pinned) chunk.file = share_pages(chunk.extent);
  if (kind_ == Kind::Pinned ? chunk.file < 0 : !map_fresh_pages(chunk.extent.host, bytes)) {
    munmap(base, reserved);
    return false;
  }
  // A dry run writes a few bytes here and there, and each would commit a huge page.
  madvise(address, (2 * bytes) + kGapBytes,
          kind_ == Kind::HugePages && !is_dry() ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  chunks_.emplace(address, chunk);
  mapped_bytes_ += bytes;
  add_free(address, bytes);
  return true;
}

void Arena::add_free(std::byte* address, size_t bytes) {
  free_by_address_.emplace(address, bytes);
  free_by_size_.emplace(bytes, address);
}

void Arena::remove_free(std::byte* address, size_t bytes) {
  free_by_address_.erase(address);
  free_by_size_.erase({bytes, address});
}

}  // namespace hostnpu::runtime
