#include "runtime/hold.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "runtime/allocation.h"
#include "runtime/capture.h"
#include "runtime/context.h"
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
  bool of_caller = false;
  std::vector<HeldRange> ranges;
  std::vector<std::pair<std::shared_ptr<Stream>, Tick>> blocked;

  bool conflicts_with(std::span<const Operand> operands) const {
    return std::ranges::any_of(ranges, [&](const HeldRange& held) {
      return std::ranges::any_of(operands, [&](const Operand& operand) {
        return operand.bytes != 0 &&
               (held.access != Access::Read || operand.access != Access::Read) &&
               overlap(held.footprint, Footprint::of(operand));
      });
    });
  }
};

auto& hold_table = *new HandleTable<Hold>("hold");
auto& hold_ended = *new Condition;
std::atomic<int> hold_count = 0;

void* add_hold(const Lock& lock, std::span<const Operand> operands, bool of_caller) {
  const auto hold = std::make_shared<Hold>();
  hold->of_caller = of_caller;
  for (const Operand& operand : operands) {
    if (operand.bytes == 0) continue;
    Allocation& memory = resolve_on_device(lock, operand.name, operand.address, operand.bytes);
    hold->ranges.push_back({AllocationRef(&memory), Footprint::of(operand), operand.access});
  }
  hold_table.add(hold);
  ++hold_count;
  return hold->handle;
}

// Holds that other threads take during the wait are not waited for.
template <class Predicate>
bool await_where(Lock& lock, Deadline deadline, Predicate concerns) {
  std::vector<void*> awaited;
  for (const auto& hold : hold_table.all()) {
    if (concerns(*hold)) awaited.push_back(hold->handle);
  }
  return hold_ended.wait(lock, deadline, [&] {
    return std::ranges::none_of(awaited, [](void* one) { return hold_table.find(one) != nullptr; });
  });
}

void enqueue_wait(Lock& lock, Stream& stream, void* handle) {
  stream.enqueue(lock, [handle](Lock&, Stream& waiter, Tick tick) {
    Hold* const hold = hold_table.find(handle);
    if (hold == nullptr) return Progress::Done;
    hold->blocked.emplace_back(waiter.shared_from_this(), tick);
    return Progress::Blocked;
  });
}

}  // namespace

void EndHold::operator()(void* hold) const noexcept {
  const Hold* const found = hold_table.find(hold);
  if (found == nullptr) return;
  for (const auto& [stream, tick] : found->blocked) stream->wake(tick);
  hold_table.remove(hold);
  --hold_count;
  hold_ended.notify();
}

HoldOwner hold_for_task(const Lock& lock, std::span<const Operand> operands) {
  return HoldOwner(add_hold(lock, operands, /*of_caller=*/false));
}

void* hold_memory(std::span<const Operand> operands) {
  return add_hold(lock_runtime(), operands, /*of_caller=*/true);
}

void release_hold(void* hold) {
  Lock lock = lock_runtime();
  EndHold{}(hold_table.at(hold)->handle);
  Stream::run_woken(lock);
}

bool any_hold() { return hold_count.load() != 0; }

bool is_held(const Lock& /*lock*/, std::span<const Operand> operands) {
  return std::ranges::any_of(hold_table.all(),
                             [&](const auto& hold) { return hold->conflicts_with(operands); });
}

void await_holds(Lock& lock, std::span<const Operand> operands, Holds which) {
  if (!any_hold()) return;
  await_where(lock, {}, [&](const Hold& hold) {
    return (hold.of_caller || which == Holds::All) && hold.conflicts_with(operands);
  });
}

void block_for_holds(Lock& lock, Stream& stream, std::span<const Operand> operands) {
  for (const auto& hold : hold_table.all()) {
    if (hold->conflicts_with(operands)) enqueue_wait(lock, stream, hold->handle);
  }
}

void block_for_hold(void* stream, void* hold) {
  Lock lock = lock_runtime();
  block_for_hold(lock, stream_for_work(lock, stream), hold);
}

void block_for_hold(Lock& lock, Stream& stream, void* hold) {
  if (stream.capture) return record_wait_for_hold(stream, hold);
  if (hold_table.find(hold) == nullptr) return;
  stream.await_room(lock, /*will_free=*/true);
  if (stream.checks_late()) stream.late_until = stream.timeline.now + 1;
  enqueue_wait(lock, stream, hold);
}

void block_for_other_streams(Lock& lock, Stream& stream) {
  for (const auto& other : all_streams(lock)) {
    const Tick last = other->timeline.now;
    if (other.get() == &stream || other->has_finished(last)) continue;
    stream.enqueue(lock, [other, last](Lock&, Stream& waiter, Tick) {
      return waiter.block_until(*other, last);
    });
  }
}

bool await_holds_on_device(Lock& lock, int device, Deadline deadline) {
  return !any_hold() || await_where(lock, deadline, [&](const Hold& hold) {
    return std::ranges::any_of(
        hold.ranges, [&](const HeldRange& held) { return held.memory->device == device; });
  });
}

void drop_holds_after_fork(const Lock& /*lock*/) {
  hold_ended.forget_waiters();
  hold_table.clear();
  hold_count = 0;
}

}  // namespace hostnpu::runtime
