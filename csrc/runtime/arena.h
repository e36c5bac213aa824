// Address space for allocations, mapped in a few large chunks.
//
// Every byte has two addresses: the one that the program gets, and the runtime's own. For device
// memory the first has no access rights, so the host faults on it. For pinned memory both show the
// same pages, which lets the race checker tell the host's touches from a transfer's.
//
// Pages are committed when first written and returned on release. Chunks stay mapped, so a stale
// address can never come to mean something of the host's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace hostnpu::runtime {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

struct Extent {
  std::byte* address = nullptr;
  std::byte* host = nullptr;
  size_t bytes = 0;
};

class Arena {
 public:
  enum class Kind : uint8_t { SmallPages, HugePages, Pinned };

  explicit Arena(Kind kind);

  // Empty if the host refuses the address space.
  std::optional<Extent> allocate(size_t bytes);
  void release(const Extent& extent);

  // Whether the range reaches into a chunk, allocated or not, or into the gaps around one.
  bool meets(const void* address, size_t bytes) const;

  // For the child of a fork. Makes its writes to inherited pinned memory private, after which the
  // runtime must use the program's addresses, and leaves that memory's future to the parent.
  void detach_from_parent();

 private:
  struct Chunk {
    Extent extent;
    int file = -1;  // Behind pinned memory.
    bool inherited = false;
  };

  const Chunk* find_chunk(const void* address) const;
  bool grow(size_t bytes);
  void add_free(std::byte* address, size_t bytes);
  void remove_free(std::byte* address, size_t bytes);

  Kind kind_;
  size_t alignment_;
  size_t mapped_bytes_ = 0;
  std::map<const void*, Chunk> chunks_;
  // The free ranges, twice. None touches another, nor spans two chunks.
  std::map<std::byte*, size_t> free_by_address_;
  std::set<std::pair<size_t, std::byte*>> free_by_size_;
};

// Pinned memory lies in files, so `ulimit -f` bounds each chunk of it.
size_t largest_pinned_chunk();

// Puts fresh private pages at `host`, in place of whatever is mapped there.
bool map_fresh_pages(std::byte* host, size_t bytes);

}  // namespace hostnpu::runtime
