#include "torch/device/pinned_allocator.h"

#include <ATen/core/CachingHostAllocator.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "hostnpu/hostnpu.h"
#include "torch/client/status.h"
#include "torch/device/devices.h"
#include "torch/device/event.h"
#include "torch/device/graph.h"

namespace hostnpu::backend {
namespace {

constexpr size_t kSmallestBuffer = 512;
constexpr size_t kLargestRoundedBuffer = size_t{1} << 40;

void free_buffer(void* address) noexcept;

// Caches whole buffers, in sizes that are powers of two. Two tensors never share one, because the
// race checker watches the host's accesses page by page.
using c10::CachingAllocator::DurationStat;

void timed(DurationStat& stat, const auto& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  stat.increase((std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1));
}

class PinnedAllocator final : public at::HostAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    initialize();
    if (bytes == 0) return {nullptr, c10::kCPU};
    const size_t size =
        bytes > kLargestRoundedBuffer ? bytes : std::bit_ceil(std::max(bytes, kSmallestBuffer));
    const std::lock_guard lock(mutex_);
    reclaim_awaiting();
    void* address = nullptr;
    if (const auto cached = free_.find(size); cached != free_.end()) {
      address = free_.extract(cached).mapped();
    } else {
      bind_device(-1);
      timed(stats_.host_alloc_time,
            [&] { check(aclrtMallocHost(&address, size), "aclrtMallocHost"); });
      stats_.allocations.increase(1);
      stats_.allocated_bytes.increase(size);
      ++stats_.num_host_alloc;
    }
    check(hostnpuSetPinnedExtent(address, bytes), "hostnpuSetPinnedExtent");
    live_.emplace(address, Buffer{size, {}});
    stats_.active_requests.increase(1);
    stats_.active_bytes.increase(size);
    return {address, address, free_buffer, c10::kCPU};
  }

  void free(void* address) {
    const std::lock_guard lock(mutex_);
    const Buffer buffer = std::move(live_.extract(address).mapped());
    // A temporary of a capture. Each replay reads it again, so it is never reused.
    if (buffer.captured && Graph::any_capturing()) return;
    if (buffer.captured)
      check(hostnpuNoteFree(address, buffer.size, nullptr, 0), "hostnpuNoteFree");
    awaiting_.push_back({address, buffer.size, PendingUses(buffer.streams)});
    reclaim_awaiting();
  }

  bool record_event(void* address, void* /*context*/, c10::Stream stream) override {
    const std::lock_guard lock(mutex_);
    const auto after = live_.upper_bound(address);
    if (after == live_.begin()) return false;
    auto& [start, buffer] = *std::prev(after);
    if (address >= static_cast<std::byte*>(start) + buffer.size) return false;
    buffer.captured |= Graph::capturing(stream) != nullptr;
    if (std::ranges::find(buffer.streams, stream) == buffer.streams.end()) {
      buffer.streams.push_back(stream);
    }
    return true;
  }

  void empty_cache() override {
    if (!is_initialized()) return;
    const std::lock_guard lock(mutex_);
    bind_device(-1);
    reclaim_awaiting();
    for (const auto& [size, address] : std::exchange(free_, {})) {
      timed(stats_.host_free_time, [&] { check(aclrtFreeHost(address), "aclrtFreeHost"); });
      stats_.allocations.decrease(1);
      stats_.allocated_bytes.decrease(size);
      ++stats_.num_host_free;
    }
  }

  c10::DeleterFnPtr raw_deleter() const override { return free_buffer; }

  void copy_data(void* destination, const void* source, size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }

  at::HostStats get_stats() override {
    const std::lock_guard lock(mutex_);
    return stats_;
  }

  void reset_accumulated_stats() override {
    for_each_stat([](auto& stat) { stat.reset_accumulated(); });
    const std::lock_guard lock(mutex_);
    stats_.num_host_alloc = stats_.num_host_free = 0;
  }
  void reset_peak_stats() override {
    for_each_stat([](auto& stat) { stat.reset_peak(); });
  }

 private:
  using Stat = c10::CachingAllocator::Stat;

  struct Buffer {
    size_t size;
    std::vector<c10::Stream> streams;
    bool captured = false;
  };

  struct Awaiting {
    void* address;
    size_t size;
    PendingUses uses;
  };

  void reclaim_awaiting() {
    std::erase_if(awaiting_, [&](Awaiting& entry) {
      if (!entry.uses.retire(entry.address, entry.size)) return false;
      free_.emplace(entry.size, entry.address);
      stats_.active_requests.decrease(1);
      stats_.active_bytes.decrease(entry.size);
      return true;
    });
  }

  template <class Action>
  void for_each_stat(const Action& action) {
    const std::lock_guard lock(mutex_);
    for (Stat* stat : {&stats_.allocations, &stats_.allocated_bytes, &stats_.active_requests,
                       &stats_.active_bytes}) {
      action(*stat);
    }
    action(stats_.host_alloc_time);
    action(stats_.host_free_time);
  }

  std::mutex mutex_;
  std::map<void*, Buffer> live_;
  std::vector<Awaiting> awaiting_;
  std::multimap<size_t, void*> free_;
  at::HostStats stats_;
};

// Never destroyed: tensors are freed until the process ends.
PinnedAllocator& instance() {
  static auto* const allocator = new PinnedAllocator;
  return *allocator;
}

void free_buffer(void* address) noexcept {
  if (address == nullptr || is_in_bad_fork()) return;
  try {
    instance().free(address);
  } catch (const c10::Error& error) {
    TORCH_WARN("Could not free pinned memory: ", error.what_without_backtrace());
  }
}

REGISTER_HOST_ALLOCATOR(kDeviceType, &instance())

}  // namespace

c10::Allocator* pinned_allocator() { return &instance(); }

bool is_pinned(const void* address) {
  if (address == nullptr || !is_initialized()) return false;
  aclrtPtrAttributes attributes;
  check(aclrtPointerGetAttributes(address, &attributes), "aclrtPointerGetAttributes");
  return attributes.location.type == ACL_MEM_LOCATION_TYPE_HOST;
}

void record_pinned_use(const void* address, c10::Stream stream) {
  instance().record_event(const_cast<void*>(address), nullptr, stream);
}

}  // namespace hostnpu::backend
