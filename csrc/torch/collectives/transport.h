// What the hccl backend needs of a network.
#pragma once

#include <c10/core/ScalarType.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace hostnpu::backend::hccl {

using Timeout = std::chrono::milliseconds;

// A run of elements in host memory, which it does not own.
struct Buffer {
  std::byte* data = nullptr;
  int64_t count = 0;
  c10::ScalarType dtype = c10::kByte;

  size_t bytes() const { return count * c10::elementSize(dtype); }

  Buffer slice(int64_t first, int64_t length) const {
    return {data + (first * c10::elementSize(dtype)), length, dtype};
  }
};

// Between two ranks, the messages of one channel arrive in order.
struct Message {
  int peer;
  Buffer buffer;
  int channel = 0;
};

enum class Combine : uint8_t { Sum, Product, Min, Max };

// Calls block until they are done, and throw when a peer is gone or late. Any thread may call.
class Transport {
 public:
  virtual ~Transport() = default;

  // False if the other ranks are only imagined. Then there are no calls to compare.
  virtual bool has_peers() const { return true; }

  // Both ends must give a message the same number of bytes.
  virtual void exchange(std::span<const Message> sends, std::span<const Message> receives,
                        Timeout timeout) = 0;

  // In place, for floats and for signed integers of 8, 32 or 64 bits.
  virtual void all_reduce(Buffer buffer, Combine combine, Timeout timeout) = 0;

  // Makes every exchange throw, those under way too.
  virtual void abort() = 0;
};

}  // namespace hostnpu::backend::hccl
