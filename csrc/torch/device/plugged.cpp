#include "torch/device/plugged.h"

#include <c10/util/Synchronized.h>

#include <map>

namespace hostnpu::backend {
namespace {

auto& plugged_pools = *new c10::Synchronized<std::map<PoolId, PluggedAllocator>>;

}  // namespace

void plug_into_pool(PoolId pool, PluggedAllocator allocator) {
  plugged_pools.withLock([&](auto& all) { all[pool] = allocator; });
}

std::optional<PluggedAllocator> plugged_into(PoolId pool) {
  return plugged_pools.withLock([&](const auto& all) {
    const auto found = all.find(pool);
    return found != all.end() ? std::optional(found->second) : std::nullopt;
  });
}

}  // namespace hostnpu::backend
