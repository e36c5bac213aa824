#include "runtime/hold.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "runtime/allocation.h"
#include "runtime/handles.h"
#include "runtime/race/footprint.h"

namespace hostnpu::runtime {
namespace {

struct HeldRange {
  AllocationRef memory;
  Footprint footprint;
  Access access;
};

struct Hold {
  void* handle = nullptr;
  std::vector<HeldRange> ranges;
};

auto& holds = *new HandleTable<Hold>("hold");
auto& released = *new Condition;
std::atomic<int> hold_count = 0;

// Holds that other threads take during the wait are not waited for.
template <class Predicate>
bool await_where(Lock& lock, Deadline deadline, Predicate concerns) {
  std::vector<void*> awaited;
  for (const auto& hold : holds.all()) {
    if (std::ranges::any_of(hold->ranges, concerns)) awaited.push_back(hold->handle);
  }
  return released.wait(lock, deadline, [&] {
    return std::ranges::none_of(awaited, [](void* hold) { return holds.find(hold) != nullptr; });
  });
}

}  // namespace

void* hold_memory(std::span<const Operand> operands) {
  const Lock lock = lock_runtime();
  const auto hold = std::make_shared<Hold>();
  for (const Operand& operand : operands) {
    if (operand.bytes == 0) continue;
    Allocation& memory = resolve_on_device(lock, operand.name, operand.address, operand.bytes);
    hold->ranges.push_back({AllocationRef(&memory), Footprint::of(operand), operand.access});
  }
  holds.add(hold);
  ++hold_count;
  return hold->handle;
}

void release_hold(void* hold) {
  const Lock lock = lock_runtime();
  holds.remove(holds.at(hold)->handle);
  --hold_count;
  released.notify();
}

bool any_hold() { return hold_count.load() != 0; }

void await_holds(Lock& lock, std::span<const Operand> operands) {
  if (!any_hold()) return;
  await_where(lock, {}, [&](const HeldRange& held) {
    return std::ranges::any_of(operands, [&](const Operand& operand) {
      return operand.bytes != 0 &&
             (held.access != Access::Read || operand.access != Access::Read) &&
             overlap(held.footprint, Footprint::of(operand));
    });
  });
}

bool await_holds_on_device(Lock& lock, int device, Deadline deadline) {
  return !any_hold() || await_where(lock, deadline, [&](const HeldRange& held) {
    return held.memory->device == device;
  });
}

void drop_holds_after_fork(const Lock& /*lock*/) {
  released.forget_waiters();
  holds.clear();
  hold_count = 0;
}

}  // namespace hostnpu::runtime
