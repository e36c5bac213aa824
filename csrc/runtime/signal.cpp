#include "runtime/signal.h"

#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "runtime/allocation.h"
#include "runtime/task.h"

namespace hostnpu::runtime {
namespace {

struct AwaitedValue {
  Comparison comparison;
  uint64_t value;

  bool holds_for(uint64_t stored) const {
    switch (comparison) {
      case Comparison::AtLeast:
        return static_cast<int64_t>(stored - value) >= 0;
      case Comparison::Equal:
        return stored == value;
      case Comparison::AnyBitSet:
        return (stored & value) != 0;
      case Comparison::AnyBitClear:
        return ~(stored | value) != 0;
    }
    return false;
  }
};

struct SignalWaiter {
  std::shared_ptr<Stream> stream;
  Tick tick;
  AwaitedValue condition;
};

struct Signal {
  Clock last_write;
  std::vector<SignalWaiter> waiters;
};

auto& signals = *new std::map<const void*, Signal>;

// A signal is no operand: its accesses make an order, so they cannot race with each other.
std::byte* storage_of(const Lock& lock, const void* address) {
  return resolve_on_device(lock, "devAddr", address, sizeof(uint64_t)).host_pointer(address);
}

class SignalWriteBody final : public Body {
 public:
  SignalWriteBody(const void* address, uint64_t value) : address_(address), value_(value) {}

  void accept(Lock& lock, Submission& submission) const override {
    storage_of(lock, address_);
    submission.state = submission.stream.timeline.snapshot();
  }

  Progress run(Lock& lock, Submission& submission) const override {
    std::memcpy(storage_of(lock, address_), &value_, sizeof value_);
    Signal& signal = signals[address_];
    signal.last_write = std::any_cast<const Clock&>(submission.state);
    if (submission.stream.checks_late()) signal.last_write.join(submission.stream.timeline.waited);
    for (SignalWaiter& waiter : std::exchange(signal.waiters, {})) {
      if (waiter.condition.holds_for(value_)) {
        waiter.stream->timeline.waited.join(signal.last_write);
        waiter.stream->wake(waiter.tick);
      } else {
        signal.waiters.push_back(std::move(waiter));
      }
    }
    return Progress::Done;
  }

 private:
  const void* address_;
  uint64_t value_;
};

class SignalWaitBody final : public Body {
 public:
  SignalWaitBody(const void* address, AwaitedValue condition)
      : address_(address), condition_(condition) {}

  void accept(Lock& lock, Submission& /*submission*/) const override { storage_of(lock, address_); }

  Progress run(Lock& lock, Submission& submission) const override {
    uint64_t stored = 0;
    std::memcpy(&stored, storage_of(lock, address_), sizeof stored);
    Signal& signal = signals[address_];
    if (condition_.holds_for(stored)) {
      submission.stream.timeline.waited.join(signal.last_write);
      return Progress::Done;
    }
    signal.waiters.push_back({submission.stream.shared_from_this(), submission.tick, condition_});
    return Progress::Blocked;
  }

 private:
  const void* address_;
  AwaitedValue condition_;
};

}  // namespace

void write_signal(void* stream, void* address, uint64_t value) {
  submit(stream,
         {.name = "aclrtValueWrite", .body = std::make_shared<SignalWriteBody>(address, value)});
}

void wait_for_signal(void* stream, void* address, Comparison comparison, uint64_t value) {
  submit(stream,
         {.name = "aclrtValueWait",
          .body = std::make_shared<SignalWaitBody>(address, AwaitedValue{comparison, value}),
          .checks_late = true});
}

void forget_signals(const Lock& /*lock*/) { signals.clear(); }

}  // namespace hostnpu::runtime
