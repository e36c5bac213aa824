// The operands of one task, resolved to the memory behind them.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "runtime/allocation.h"

namespace hostnpu::runtime {

// Keeps that memory alive until the task has run. Made and destroyed under the lock.
class Binding {
 public:
  explicit Binding(size_t operands)
      : count_(operands),
        more_allocations_(operands > kInline ? operands : 0),
        more_hosts_(more_allocations_.size()) {}

  void bind(size_t index, Allocation* allocation, const void* address) {
    (count_ > kInline ? more_allocations_[index] : allocations_[index]) = AllocationRef(allocation);
    (count_ > kInline ? more_hosts_[index] : hosts_[index]) =
        allocation != nullptr ? allocation->host_pointer(address)
                              : static_cast<std::byte*>(const_cast<void*>(address));
  }

  // Empty for ordinary host memory, and for an operand that was never bound.
  const AllocationRef& allocation(size_t index) const {
    return count_ > kInline ? more_allocations_[index] : allocations_[index];
  }

  std::span<std::byte* const> hosts() const {
    return {count_ > kInline ? more_hosts_.data() : hosts_.data(), count_};
  }

 private:
  static constexpr size_t kInline = 8;

  size_t count_;
  std::array<AllocationRef, kInline> allocations_;
  std::array<std::byte*, kInline> hosts_{};
  std::vector<AllocationRef> more_allocations_;
  std::vector<std::byte*> more_hosts_;
};

}  // namespace hostnpu::runtime
