// What one device's allocator has done, for PyTorch's memory viewer.
#pragma once

#include <c10/core/Allocator.h>

#include <cstdint>
#include <deque>
#include <memory>

#include "torch/device/block.h"

namespace hostnpu::backend {

using CallStack = std::shared_ptr<c10::GatheredContext>;

struct AllocationEvent {
  const char* action;  // As the viewer spells it.
  const std::byte* address;
  size_t size;
  c10::StreamId stream;
  int64_t time_us;
  CallStack stack;
};

struct LogSettings {
  // Each includes those before it.
  enum class Stacks : uint8_t { None, OfLiveBlocks, OfAllocations, OfFrees };

  size_t max_events = 0;  // The newest ones are kept.
  Stacks stacks = Stacks::None;
  CallStack (*gather)() = nullptr;
};

class AllocationLog {
 public:
  explicit AllocationLog(LogSettings settings = {}) : settings_(settings) {}

  const LogSettings& settings() const { return settings_; }
  const std::deque<AllocationEvent>& events() const { return events_; }

  void add(const char* action, const Block& block, size_t size, const CallStack& stack) {
    if (settings_.max_events != 0) [[unlikely]] {
      append(action, block, size, stack);
    }
  }

 private:
  void append(const char* action, const Block& block, size_t size, const CallStack& stack);

  LogSettings settings_;
  std::deque<AllocationEvent> events_;
};

}  // namespace hostnpu::backend
