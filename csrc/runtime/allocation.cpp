#include "runtime/allocation.h"

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace hostnpu::runtime {
namespace {

using Kind = Allocation::Kind;

// Below this a huge page would commit much more than was written. PyTorch's 2 MiB segments for
// small tensors, of which each stream has its own, stay below it.
constexpr size_t kHugePagesFrom = 2 * kHugePageBytes;

auto& small_arena = *new Arena(Arena::Kind::SmallPages);
auto& huge_arena = *new Arena(Arena::Kind::HugePages);
auto& pinned_arena = *new Arena(Arena::Kind::Pinned);
auto& allocations = *new std::map<const void*, AllocationRef>;

// The last allocation found in each megabyte of addresses. It spares launches the tree.
std::array<Allocation*, 256> recently_found{};

Allocation*& recent_entry(const void* address) {
  return recently_found[(reinterpret_cast<uintptr_t>(address) >> 20) % recently_found.size()];
}

bool holds(const Allocation* allocation, const void* address) {
  return allocation != nullptr && allocation->offset_of(address) < allocation->bytes;
}

bool is_mapped(const Allocation& range, size_t offset, size_t bytes) {
  auto mapping = range.mappings.upper_bound(offset);
  if (mapping == range.mappings.begin()) return false;
  size_t covered = offset;
  for (--mapping; mapping != range.mappings.end() && mapping->first <= covered; ++mapping) {
    covered = mapping->first + mapping->second.bytes;
    if (covered >= offset + bytes) return true;
  }
  return false;
}

}  // namespace

uint64_t captured_memory_version = 1;

void Allocation::mark_freed(size_t offset, size_t count, uint64_t pool) {
  auto entry = captured.lower_bound(offset);
  for (; entry != captured.end() && entry->first - offset < count; entry = captured.erase(entry)) {
    *entry->second = {.freed = true, .pool = pool};
    ++captured_memory_version;
  }
}

void AllocationRef::destroy(Allocation* allocation) {
  allocation->arena->release(allocation->extent);
  delete allocation;
}

Allocation& add_allocation(const Lock& /*lock*/, Kind kind, int device, size_t bytes,
                           size_t taken) {
  Arena& arena = kind == Kind::Pinned                                ? pinned_arena
                 : kind == Kind::Reserved || taken >= kHugePagesFrom ? huge_arena
                                                                     : small_arena;
  const auto extent = arena.allocate(taken);
  if (!extent && kind == Kind::Pinned && taken > largest_pinned_chunk()) {
    fail(Status::OutOfMemory, "out of memory: pinned memory lies in a file, and ", taken,
         " bytes are more than the ", largest_pinned_chunk(), " that ulimit -f allows");
  }
  if (!extent) {
    fail(Status::OutOfMemory, "out of memory: the host refused address space for ", taken,
         " bytes (", std::strerror(errno), "). See ulimit -v and vm.overcommit_memory");
  }
  AllocationRef allocation(new Allocation{
      .kind = kind, .device = device, .extent = *extent, .bytes = bytes, .arena = &arena});
  return *allocations.emplace(extent->address, std::move(allocation)).first->second;
}

void remove_allocation(const Lock& /*lock*/, Allocation& allocation) {
  allocation.mark_freed(0, allocation.bytes, 0);
  std::ranges::replace(recently_found, &allocation, static_cast<Allocation*>(nullptr));
  allocations.erase(allocation.extent.address);
}

void remove_all_allocations(const Lock& /*lock*/) {
  recently_found = {};
  allocations.clear();
}

Allocation* find_allocation(const Lock& /*lock*/, const void* address) {
  Allocation*& recent = recent_entry(address);
  if (holds(recent, address)) return recent;
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  Allocation* const candidate = &*std::prev(after)->second;
  return holds(candidate, address) ? recent = candidate : nullptr;
}

Allocation& allocation_starting_at(const Lock& lock, const void* address, Kind kind,
                                   std::string_view maker) {
  if (address == nullptr) fail(Status::InvalidParam, "the pointer is null");
  Allocation* const allocation = find_allocation(lock, address);
  if (allocation == nullptr || allocation->kind != kind) {
    fail(Status::InvalidHandle, address, " was already freed, or did not come from ", maker);
  }
  if (const size_t offset = allocation->offset_of(address); offset != 0) {
    fail(Status::InvalidHandle, address, " is ", offset, " bytes past the address that ", maker,
         " returned");
  }
  return *allocation;
}

Allocation* resolve(const Lock& lock, std::string_view name, const void* address, size_t bytes) {
  Allocation* const allocation = find_allocation(lock, address);
  if (allocation == nullptr) {
    if (small_arena.meets(address, bytes) || huge_arena.meets(address, bytes) ||
        pinned_arena.meets(address, bytes)) {
      fail(Status::InvalidHandle, name, " (", address,
           ") is in no allocation: it was freed, or is past the end of one, or before the start");
    }
    return nullptr;
  }
  const size_t offset = allocation->offset_of(address);
  if (bytes > allocation->bytes - offset) {
    fail(Status::InvalidHandle, name, " runs past its allocation: it covers ", bytes,
         " bytes from offset ", offset, ", and the allocation has ", allocation->bytes);
  }
  if (allocation->kind == Kind::Reserved && !is_mapped(*allocation, offset, bytes)) {
    fail(Status::InvalidHandle, name, " covers ", bytes, " bytes from offset ", offset,
         " of a reserved range, and not all of them are mapped");
  }
  return allocation;
}

Allocation& resolve_on_device(const Lock& lock, std::string_view name, const void* address,
                              size_t bytes) {
  Allocation* const allocation = resolve(lock, name, address, bytes);
  if (allocation == nullptr || allocation->kind == Kind::Pinned) {
    fail(Status::InvalidHandle, name, " (", address, ") is not device memory");
  }
  return *allocation;
}

void detach_pinned_memory_from_parent(const Lock& /*lock*/) {
  pinned_arena.detach_from_parent();
  for (const auto& [address, allocation] : allocations) {
    if (allocation->kind == Kind::Pinned) allocation->extent.host = allocation->extent.address;
  }
}

}  // namespace hostnpu::runtime
