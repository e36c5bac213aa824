#include "runtime/memory.h"

#include "base/error.h"
#include "runtime/allocation.h"
#include "runtime/context.h"
#include "runtime/host_memory.h"
#include "runtime/limits.h"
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

}  // namespace

void check_room(const Lock& lock, int device, uint64_t bytes) {
  const uint64_t capacity = device_settings(lock).capacity;
  const uint64_t left = capacity - device_state(lock, device).used_bytes;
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
  allocation.charged = taken;
  device_state(lock, device).used_bytes += taken;
  record_memory_use(device, device_state(lock, device).used_bytes);
  return allocation.extent.address;
}

void free_device(void* address) {
  const Lock lock = lock_runtime();
  Allocation& allocation = allocation_starting_at(lock, address, Kind::Device, "aclrtMalloc");
  device_state(lock, allocation.device).used_bytes -= allocation.charged;
  record_memory_use(allocation.device, device_state(lock, allocation.device).used_bytes);
  remove_allocation(lock, allocation);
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
  if (!any_stream_created()) return;
  const Lock lock = lock_runtime();
  Allocation* const allocation = find_allocation(lock, address);
  if (allocation == nullptr) fail(Status::InvalidHandle, address, " is in no allocation");
  const size_t offset = allocation->offset_of(address);
  bytes = std::min(bytes, allocation->bytes - offset);
  allocation->mark_freed(offset, bytes, pool);
  if (const Stream* const owner = stream_if_alive(lock, stream); owner != nullptr && bytes > 0) {
    allocation->history.mark_freed(Footprint::of_range(reinterpret_cast<uintptr_t>(address), bytes),
                                   owner->timeline);
  }
}

MemoryInfo memory_info() {
  const Lock lock = lock_runtime();
  const uint64_t used = device_state(lock, current_context(lock).device).used_bytes;
  const uint64_t capacity = device_settings(lock).capacity;
  return {capacity - used, capacity};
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
