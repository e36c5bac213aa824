// Address ranges and physical memory, allocated apart and joined by the program.
#pragma once

#include <cstddef>

#include "runtime/arena.h"
#include "runtime/lock.h"

namespace hostnpu::runtime {

inline constexpr size_t kMappingGranularity = kHugePageBytes;

void* reserve_addresses(size_t bytes);
void release_addresses(void* address);

void* allocate_physical(int device, size_t bytes);
void free_physical(void* handle);

void map_physical(void* address, size_t bytes, size_t offset, void* handle);
void unmap_physical(void* address);

void free_all_physical(const Lock& lock);

}  // namespace hostnpu::runtime
