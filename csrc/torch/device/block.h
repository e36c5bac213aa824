// A piece of a segment of device memory.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Stream.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "torch/device/pools.h"

namespace hostnpu::backend {

struct Block {
  // Only an expandable segment has unmapped blocks: addresses with no memory behind them.
  enum class State : uint8_t { Free, Allocated, AwaitingStreams, Unmapped };

  std::byte* address = nullptr;
  size_t size = 0;
  c10::StreamId stream = 0;
  void* stream_handle = nullptr;
  PoolId pool = kSharedPool;
  c10::DeviceIndex device = 0;
  bool small = false;
  State state = State::Free;
  std::byte* expandable = nullptr;  // Where its segment starts, if that is expandable.
  size_t requested = 0;
  Block* previous = nullptr;
  Block* next = nullptr;
  std::vector<c10::Stream> other_streams{};
  uint64_t last_free = 0;                         // Counts the frees of its cache.
  uint64_t cached_since = 0;                      // Counts the requests for large blocks.
  std::shared_ptr<c10::GatheredContext> stack{};  // Of its allocation, if the log keeps those.

  bool is_split() const { return previous != nullptr || next != nullptr; }
};

}  // namespace hostnpu::backend
