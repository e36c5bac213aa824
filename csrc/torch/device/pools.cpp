#include "torch/device/pools.h"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "torch/device/graph.h"

namespace hostnpu::backend {
namespace {

struct PoolUsers {
  std::mutex mutex;
  std::unordered_map<PoolId, int> counts;
};

// Never destroyed: graphs are dropped until the process ends.
PoolUsers& users_of_pools() {
  static auto* const users = new PoolUsers;
  return *users;
}

std::atomic<int> pools_in_use = 0;
thread_local std::vector<std::pair<c10::DeviceIndex, PoolId>> thread_pools;

}  // namespace

PoolId new_pool() {
  static std::atomic<PoolId> last = kSharedPool;
  return ++last;
}

void retain_pool(PoolId pool) {
  const std::lock_guard lock(users_of_pools().mutex);
  ++users_of_pools().counts[pool];
}

void release_pool(PoolId pool) {
  const std::lock_guard lock(users_of_pools().mutex);
  if (--users_of_pools().counts[pool] <= 0) users_of_pools().counts.erase(pool);
}

int pool_users(PoolId pool) {
  const std::lock_guard lock(users_of_pools().mutex);
  const auto found = users_of_pools().counts.find(pool);
  return found != users_of_pools().counts.end() ? found->second : 0;
}

void begin_using_pool(c10::DeviceIndex device, PoolId pool) {
  thread_pools.emplace_back(device, pool);
  ++pools_in_use;
  retain_pool(pool);
}

void end_using_pool() {
  TORCH_CHECK(!thread_pools.empty(), "This thread is not using a memory pool");
  release_pool(thread_pools.back().second);
  thread_pools.pop_back();
  --pools_in_use;
}

PoolId pool_for(c10::Stream stream) {
  if (pools_in_use.load(std::memory_order_relaxed) != 0) {
    for (size_t depth = thread_pools.size(); depth-- > 0;) {
      const auto& [device, pool] = thread_pools[depth];
      if (device == stream.device_index()) return pool;
    }
  }
  const Graph* const graph = Graph::capturing(stream);
  return graph != nullptr ? graph->pool() : kSharedPool;
}

}  // namespace hostnpu::backend
