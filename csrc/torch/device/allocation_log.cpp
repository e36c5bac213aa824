#include "torch/device/allocation_log.h"

#include <chrono>

namespace hostnpu::backend {

void AllocationLog::append(const char* action, const Block& block, size_t size,
                           const CallStack& stack) {
  if (events_.size() == settings_.max_events) events_.pop_front();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  events_.push_back({action, block.address, size, block.stream, now / std::chrono::microseconds(1),
                     settings_.stacks >= LogSettings::Stacks::OfAllocations ? stack : nullptr});
}

}  // namespace hostnpu::backend
