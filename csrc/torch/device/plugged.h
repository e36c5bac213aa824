// An allocator from a library of the user's.
#pragma once

#include <cstddef>
#include <optional>

#include "torch/device/pools.h"

namespace hostnpu::backend {

struct PluggedAllocator {
  void* (*allocate)(size_t bytes, int device, void* stream);
  void (*free)(void* address, size_t bytes, int device, void* stream);
};

// The pool's segments come from it.
void plug_into_pool(PoolId pool, PluggedAllocator allocator);
std::optional<PluggedAllocator> plugged_into(PoolId pool);

}  // namespace hostnpu::backend
