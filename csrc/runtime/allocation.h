// The table of everything that is allocated, and the lookup from an address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include "runtime/arena.h"
#include "runtime/knowledge.h"
#include "runtime/lock.h"
#include "runtime/race/history.h"

namespace hostnpu::runtime {

// An address that graphs have recorded.
struct CapturedAddress {
  bool freed = false;
  uint64_t pool = 0;  // The one that it was freed into, if a graph's.
};

// Grows whenever a graph may have come to use freed memory. Under the lock.
extern uint64_t captured_memory_version;

struct Allocation {
  enum class Kind : uint8_t { Device, Pinned, Reserved };

  struct Mapping {
    size_t bytes;
    void* physical;
  };

  Kind kind;
  int device;  // -1 for pinned memory.
  Extent extent;
  size_t bytes;           // As requested. Accesses are checked against this.
  size_t charged = 0;     // To the device's capacity.
  size_t used_bytes = 0;  // Of pinned memory: what follows is padding.
  Arena* arena = nullptr;
  int references = 0;
  History history{};
  KnowledgeMap knowledge{};
  std::map<size_t, Mapping> mappings{};                           // Of a reserved range, by offset.
  std::map<size_t, std::shared_ptr<CapturedAddress>> captured{};  // By offset, until freed.

  size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(extent.address);
  }
  std::byte* host_pointer(const void* address) const { return extent.host + offset_of(address); }

  void mark_freed(size_t offset, size_t count, uint64_t pool);
};

// Keeps an allocation's pages. The table holds one, and so does each task that is queued or
// running, so freeing memory never takes it from under earlier work. Used only under the lock.
class AllocationRef {
 public:
  AllocationRef() = default;
  explicit AllocationRef(Allocation* allocation) : allocation_(allocation) {
    if (allocation_ != nullptr) ++allocation_->references;
  }
  AllocationRef(AllocationRef&& other) noexcept
      : allocation_(std::exchange(other.allocation_, nullptr)) {}
  AllocationRef& operator=(AllocationRef&& other) noexcept {
    std::swap(allocation_, other.allocation_);
    return *this;
  }
  ~AllocationRef() {
    if (allocation_ != nullptr && --allocation_->references == 0) destroy(allocation_);
  }

  explicit operator bool() const { return allocation_ != nullptr; }
  Allocation* get() const { return allocation_; }
  Allocation* operator->() const { return allocation_; }
  Allocation& operator*() const { return *allocation_; }

 private:
  static void destroy(Allocation* allocation);

  Allocation* allocation_ = nullptr;
};

// Takes address space for `taken` bytes, of which the program may use `bytes`.
Allocation& add_allocation(const Lock& lock, Allocation::Kind kind, int device, size_t bytes,
                           size_t taken);
void remove_allocation(const Lock& lock, Allocation& allocation);
void remove_all_allocations(const Lock& lock);

// The allocation that holds the byte at `address`, if any.
Allocation* find_allocation(const Lock& lock, const void* address);

// The allocation of that kind that starts at `address`. `maker` is the function that makes such.
Allocation& allocation_starting_at(const Lock& lock, const void* address, Allocation::Kind kind,
                                   std::string_view maker);

// The allocation that holds a range, which is not empty, or null for the host's ordinary memory.
// Throws if the range is in freed memory or leaves its allocation. `name` is for messages.
Allocation* resolve(const Lock& lock, std::string_view name, const void* address, size_t bytes);

// The same for a range that must be on a device.
Allocation& resolve_on_device(const Lock& lock, std::string_view name, const void* address,
                              size_t bytes);

void detach_pinned_memory_from_parent(const Lock& lock);

}  // namespace hostnpu::runtime
