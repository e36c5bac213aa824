#include "runtime/memory.h"

#include "base/error.h"
#include "runtime/allocation.h"
#include "runtime/context.h"
#include "runtime/dry.h"
#include "runtime/hold.h"
#include "runtime/host_memory.h"
#include "runtime/limits.h"
#include "runtime/pages.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/recording.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {
namespace {

using Kind = Allocation::Kind;

constexpr size_t kSizeGranularity = 32;

void check_size(size_t bytes) {
  if (bytes == 0) fail(Status::InvalidParam, "size is 0; it must be at least 1");
  if (bytes > kMaxMemoryBytes) {
    fail(Status::OutOfMemory, "out of memory: ", bytes, " bytes are more than the limit of ",
         kMaxMemoryBytes);
  }
}

uint64_t free_bytes(const Lock& lock, int device) {
  const uint64_t capacity = device_settings(lock).capacity;
  return capacity - std::min(capacity, device_state(lock, device).used_bytes);
}

void set_charge(const Lock& lock, Allocation& allocation, size_t bytes) {
  uint64_t& used = device_state(lock, allocation.device).used_bytes;
  used = used - std::exchange(allocation.charged, bytes) + bytes;
  record_memory_use(allocation.device, used);
}

// So that a block's next tensor neither inherits its knowledge nor adds to what is committed.
void forget_values(Allocation& allocation, size_t offset, size_t bytes) {
  constexpr size_t kWorthReleasing = 256 * kKiB;
  allocation.knowledge.set(offset, offset + bytes, Knowledge::Known);
  const bool may_be_in_use = allocation.references > 1 || any_hold();
  if (bytes >= kWorthReleasing && !may_be_in_use) {
    release_pages(allocation.extent.host + offset, bytes, /*is_pinned=*/false);
  }
}

}  // namespace

void check_room(const Lock& lock, int device, uint64_t bytes) {
  const uint64_t capacity = device_settings(lock).capacity;
  const uint64_t left = free_bytes(lock, device);
  if (bytes <= left) return;
  fail(Status::OutOfMemory, "out of memory: ", bytes, " bytes are needed, and device ", device,
       " has ", left, " free of ", capacity, " (HOSTNPU_MEMORY sets the capacity)");
}

void* allocate_device(size_t bytes, size_t padding) {
  check_size(bytes);
  const Lock lock = lock_runtime();
  const int device = current_context(lock).device;
  const size_t taken = round_up(bytes, kSizeGranularity) + padding;
  check_room(lock, device, taken);
  Allocation& allocation = add_allocation(lock, Kind::Device, device, bytes, taken);
  set_charge(lock, allocation, taken);
  return allocation.extent.address;
}

void free_device(void* address) {
  const Lock lock = lock_runtime();
  Allocation& allocation = allocation_starting_at(lock, address, Kind::Device, "aclrtMalloc");
  set_charge(lock, allocation, 0);
  remove_allocation(lock, allocation);
}

void* allocate_uncharged(size_t bytes) {
  check_size(bytes);
  const Lock lock = lock_runtime();
  const int device = current_context(lock).device;
  return add_allocation(lock, Kind::Device, device, bytes, bytes).extent.address;
}

void charge(const void* address, size_t bytes, bool overdraws) {
  check_size(bytes);
  const Lock lock = lock_runtime();
  Allocation& allocation = resolve_on_device(lock, "the range", address, bytes);
  if (overdraws && !is_dry()) fail(Status::InvalidParam, "only a dry run may overdraw");
  if (allocation.kind != Kind::Device || allocation.charged + bytes > allocation.bytes) {
    fail(Status::InvalidParam, "bytes is ", bytes, ", more than is left to charge at ", address);
  }
  if (!overdraws) check_room(lock, allocation.device, bytes);
  set_charge(lock, allocation, allocation.charged + bytes);
}

void discharge(const void* address, size_t bytes) {
  check_size(bytes);
  const Lock lock = lock_runtime();
  Allocation& allocation = resolve_on_device(lock, "the range", address, bytes);
  if (bytes > allocation.charged) {
    fail(Status::InvalidParam, "bytes is ", bytes, ", but only ", allocation.charged,
         " are charged to the allocation");
  }
  set_charge(lock, allocation, allocation.charged - bytes);
  release_pages(allocation.host_pointer(address), bytes, /*is_pinned=*/false);
}

void* allocate_pinned(size_t bytes) {
  check_size(bytes);
  const Lock lock = lock_runtime();
  Allocation& allocation = add_allocation(lock, Kind::Pinned, -1, bytes, bytes);
  allocation.used_bytes = bytes;
  return allocation.extent.address;
}

void free_pinned(void* address) {
  Lock lock = lock_runtime();
  Allocation& allocation = allocation_starting_at(lock, address, Kind::Pinned, "aclrtMallocHost");
  end_watches_within(lock, address, allocation.extent.address + allocation.bytes);
  remove_allocation(lock, allocation);
  report_touches(lock);
}

void set_pinned_extent(const void* address, size_t bytes) {
  const Lock lock = lock_runtime();
  Allocation& allocation = allocation_starting_at(lock, address, Kind::Pinned, "aclrtMallocHost");
  if (bytes > allocation.bytes) {
    fail(Status::InvalidParam, "bytes is ", bytes, ", and the allocation has ", allocation.bytes);
  }
  allocation.used_bytes = bytes;
}

void note_free(const void* address, size_t bytes, void* stream, uint64_t pool) {
  if (!any_stream_created() && !is_dry()) return;
  const Lock lock = lock_runtime();
  Allocation* const allocation = find_allocation(lock, address);
  if (allocation == nullptr) fail(Status::InvalidHandle, address, " is in no allocation");
  const size_t offset = allocation->offset_of(address);
  bytes = std::min(bytes, allocation->bytes - offset);
  allocation->mark_freed(offset, bytes, pool);
  if (is_dry() && allocation->kind != Kind::Pinned) forget_values(*allocation, offset, bytes);
  if (const Stream* const owner = stream_if_alive(lock, stream); owner != nullptr && bytes > 0) {
    allocation->history.mark_freed(Footprint::of_range(reinterpret_cast<uintptr_t>(address), bytes),
                                   owner->timeline);
  }
}

MemoryInfo memory_info() {
  const Lock lock = lock_runtime();
  return {free_bytes(lock, current_context(lock).device), device_settings(lock).capacity};
}

std::optional<Location> locate(const void* address) {
  const Lock lock = lock_runtime();
  const Allocation* const allocation = find_allocation(lock, address);
  if (allocation == nullptr) return std::nullopt;
  return Location{allocation->device,
                  allocation->kind == Kind::Pinned ? page_bytes() : kHugePageBytes};
}

std::byte* host_pointer(const void* address, size_t bytes) {
  const Lock lock = lock_runtime();
  return resolve_on_device(lock, "the range", address, bytes).host_pointer(address);
}

}  // namespace hostnpu::runtime
