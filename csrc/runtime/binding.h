// The operands of one task, resolved to the memory behind them.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/allocation.h"
#include "runtime/launch.h"
#include "runtime/lock.h"
#include "runtime/race/history.h"

namespace hostnpu::runtime {

// The caller's source line, if anything will use it. Called without the lock.
const SourceLine* source_of_call();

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

// One call's passage through the race checker. The finding waits until the lock can be released.
class RaceCheck {
 public:
  explicit RaceCheck(const Actor& actor);

  void check(const AllocationRef& allocation, const Operand& operand) {
    if (enabled_ && allocation && !race_) race_ = allocation->history.find_race(actor_, operand);
  }

  // In strict mode, reports the race and throws it, so that the call does nothing.
  void refuse_if_strict(Lock& lock) {
    if (race_) refuse(lock);
  }

  void record(const AllocationRef& allocation, const Operand& operand) const {
    if (enabled_ && allocation && actor_.stream != nullptr) {
      allocation->history.record(actor_, operand);
    }
  }

  void report(Lock& lock);

  bool enabled() const { return enabled_; }

 private:
  void refuse(Lock& lock);

  Actor actor_;
  bool enabled_;
  std::optional<std::string> race_;
};

}  // namespace hostnpu::runtime
