// Keeps what has been worked out about an operator.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <array>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <utility>

#include "torch/rules/schema.h"

namespace hostnpu::backend {

// A library can drop its operators, and a new one may then get the handle of an old one.
struct OperatorIdentity {
  c10::OperatorHandle handle;
  std::string schema;  // Empty for aten's, which stay.

  explicit OperatorIdentity(const c10::OperatorHandle& op)
      : handle(op), schema(is_aten(op.operator_name()) ? "" : c10::toString(op.schema())) {}
  bool operator==(const OperatorIdentity&) const = default;

  struct Hash {
    size_t operator()(const OperatorIdentity& op) const {
      return std::hash<c10::OperatorHandle>()(op.handle);
    }
  };
};

// What `make()` returned the first time that this place asked about `op`. It is never destroyed,
// because autograd's threads may run operators while the process exits.
template <class Make>
const auto& per_operator(const c10::OperatorHandle& op, Make&& make) {
  struct Cache {
    std::shared_mutex mutex;
    std::unordered_map<OperatorIdentity, decltype(make()), OperatorIdentity::Hash> values;
  };
  static Cache& cache = *new Cache;
  // Spares the lock and the hash for aten's operators that this thread has used lately.
  thread_local std::array<std::pair<const void*, const decltype(make())*>, 31> recent{};
  const void* const address = &op.operator_name();
  auto& entry = recent[reinterpret_cast<uintptr_t>(address) % recent.size()];
  if (entry.first == address) return *entry.second;
  const OperatorIdentity key(op);
  {
    const std::shared_lock lock(cache.mutex);
    if (const auto found = cache.values.find(key); found != cache.values.end()) {
      if (key.schema.empty()) entry = {address, &found->second};
      return std::as_const(found->second);
    }
  }
  auto value = make();
  const std::unique_lock lock(cache.mutex);
  return std::as_const(cache.values.try_emplace(key, std::move(value)).first->second);
}

}  // namespace hostnpu::backend
