// Device memory and pinned memory, as the program allocates them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/lock.h"

namespace hostnpu::runtime {

// On the thread's device. It costs `bytes` rounded up to 32, plus `padding`.
void* allocate_device(size_t bytes, size_t padding);
void free_device(void* address);

// The same, but it costs only what `charge` adds.
void* allocate_uncharged(size_t bytes);
// Makes a part of such an allocation count towards the capacity. Only a dry run may overdraw.
void charge(const void* address, size_t bytes, bool overdraws);
// Undoes that. The part loses its contents.
void discharge(const void* address, size_t bytes);

void* allocate_pinned(size_t bytes);
void free_pinned(void* address);
// Says that only the first `bytes` of a pinned allocation are in use.
void set_pinned_extent(const void* address, size_t bytes);

struct MemoryInfo {
  uint64_t free;
  uint64_t total;
};

// Of the thread's device.
MemoryInfo memory_info();

struct Location {
  int device;  // -1 for pinned memory.
  size_t page_bytes;
};

// Empty for memory that the runtime does not know.
std::optional<Location> locate(const void* address);

std::byte* host_pointer(const void* address, size_t bytes);

// Throws unless the device has that much of its capacity left.
void check_room(const Lock& lock, int device, uint64_t bytes);

// A caching allocator has taken this block back, for use on `stream`, into `pool` or 0.
void note_free(const void* address, size_t bytes, void* stream, uint64_t pool);

}  // namespace hostnpu::runtime
