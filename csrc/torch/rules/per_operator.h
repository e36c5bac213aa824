// Keeps what has been worked out about an operator.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

namespace hostnpu::backend {

// What `make()` returned the first time that this place asked about `op`. It is never destroyed,
// because autograd's threads may run operators while the process exits.
template <class Make>
const auto& per_operator(const c10::OperatorHandle& op, Make&& make) {
  struct Cache {
    std::shared_mutex mutex;
    std::unordered_map<c10::OperatorHandle, decltype(make())> values;
  };
  static Cache& cache = *new Cache;
  {
    const std::shared_lock lock(cache.mutex);
    if (const auto found = cache.values.find(op); found != cache.values.end()) return found->second;
  }
  auto value = make();
  const std::unique_lock lock(cache.mutex);
  return cache.values.try_emplace(op, std::move(value)).first->second;
}

}  // namespace hostnpu::backend
