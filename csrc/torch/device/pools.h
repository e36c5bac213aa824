// Private pools of the caching allocator, and which allocations go to one.
#pragma once

#include <c10/core/Stream.h>

#include <cstdint>

namespace hostnpu::backend {

using PoolId = uint64_t;
inline constexpr PoolId kSharedPool = 0;

PoolId new_pool();

// A pool's segments are kept from `empty_cache` while it has a user.
void retain_pool(PoolId pool);
void release_pool(PoolId pool);
int pool_users(PoolId pool);

// Between these, this thread's allocations on the device come from the pool. They nest.
void begin_using_pool(c10::DeviceIndex device, PoolId pool);
void end_using_pool();

// That pool, or else the one of the graph that `stream` is capturing.
PoolId pool_for(c10::Stream stream);

}  // namespace hostnpu::backend
