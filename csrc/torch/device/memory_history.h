// A record of one device's memory use over time, in bounded space.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hostnpu::backend {

struct MemorySample {
  int64_t time_ns;  // CLOCK_MONOTONIC, as in traces.
  int64_t allocated;
  int64_t reserved;
};

// Keeps every change until it is full. It then halves its resolution, as often as it must, so it
// always covers the whole run. A sample that stands for several has their peaks.
class MemoryHistory {
 public:
  // With a limit of 0 it records nothing.
  explicit MemoryHistory(size_t limit = 0) : limit_(limit) {}

  void record(int64_t allocated, int64_t reserved) {
    if (limit_ != 0) [[unlikely]] {
      add(allocated, reserved);
    }
  }

  const std::vector<MemorySample>& samples() const { return samples_; }

 private:
  void add(int64_t allocated, int64_t reserved);

  size_t limit_;
  uint64_t changes_ = 0;
  uint64_t changes_per_sample_ = 1;
  std::vector<MemorySample> samples_;
};

}  // namespace hostnpu::backend
