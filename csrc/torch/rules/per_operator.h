// Keeps what has been worked out about an operator.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <mutex>
#include <shared_mutex>
#include <string_view>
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

// The name that all forms of an operator share: "add" for aten::add_.Tensor and aten::add.out.
inline std::string_view family_name(const c10::OperatorName& op) {
  std::string_view name = op.name;
  name.remove_prefix(name.rfind(':') + 1);
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  return name;
}

inline bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

}  // namespace hostnpu::backend
