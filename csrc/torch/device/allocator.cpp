// The block caches behind PyTorch's allocator interface.
#include "torch/device/allocator.h"

#include <deque>

#include "acl/acl.h"
#include "torch/client/status.h"
#include "torch/device/block_cache.h"
#include "torch/device/devices.h"
#include "torch/device/streams.h"

namespace hostnpu::backend {
namespace {

void free_block(void* context) noexcept {
  if (is_in_bad_fork()) return;
  auto* block = static_cast<Block*>(context);
  try {
    block_cache(block->device).free(block);
  } catch (const c10::Error& error) {
    TORCH_WARN("Could not free npu memory: ", error.what_without_backtrace());
  }
}

BlockCache& checked_cache(c10::DeviceIndex device) {
  initialize();
  return block_cache(resolve_device(device));
}

class Allocator final : public c10::DeviceAllocator {
 public:
  explicit Allocator(c10::DeviceIndex device) : device_(device) {}

  c10::DataPtr allocate(size_t bytes) override { return backend::allocate(bytes, device_); }

  bool is_simple_data_ptr(const c10::DataPtr& memory) const override {
    return memory.get() == nullptr || memory.get_deleter() == free_block;
  }

  void copy_data(void* destination, const void* source, size_t bytes) const override {
    check(aclrtMemcpyAsync(destination, bytes, source, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE,
                           current_stream(device_)),
          "aclrtMemcpyAsync");
  }

  bool initialized() override { return is_initialized(); }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    if (!is_initialized()) return;
    for (c10::DeviceIndex device = 0; device < device_count(); ++device) {
      block_cache(device).empty();
    }
    bind_device(-1);
  }

  void recordStream(const c10::DataPtr& memory, c10::Stream stream) override {
    record_stream(memory, stream);
  }

  BlockCache::Stats getDeviceStats(c10::DeviceIndex device) override {
    return checked_cache(device).stats();
  }

  void resetAccumulatedStats(c10::DeviceIndex device) override {
    checked_cache(device).reset_accumulated_stats();
  }

  void resetPeakStats(c10::DeviceIndex device) override {
    checked_cache(device).reset_peak_stats();
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex device) override {
    bind_device(device);
    std::pair<size_t, size_t> info;
    check(aclrtGetMemInfo(ACL_HBM_MEM, &info.first, &info.second), "aclrtGetMemInfo");
    return info;
  }

 private:
  c10::DeviceIndex device_;
};

REGISTER_ALLOCATOR(kDeviceType, device_allocator())

}  // namespace

c10::Allocator* device_allocator(c10::DeviceIndex device) {
  static auto& instances = *[] {
    auto* const all = new std::deque<Allocator>;
    for (c10::DeviceIndex index = -1; index < kMaxDevices; ++index) all->emplace_back(index);
    return all;
  }();
  return &instances[device + 1];
}

c10::DataPtr allocate(size_t bytes, c10::DeviceIndex device) {
  initialize();
  const c10::Stream stream = current_torch_stream(device);
  if (bytes == 0) return {nullptr, stream.device()};
  TORCH_CHECK_WITH(OutOfMemoryError, bytes < size_t{1} << 60,
                   "NPU out of memory. Tried to allocate more than 1EB memory.");
  Block* block = block_cache(stream.device_index()).allocate(bytes, stream);
  return {block->address, block, free_block, stream.device()};
}

void record_stream(const c10::DataPtr& memory, c10::Stream stream) {
  acl_stream(stream);  // Refuses a bad stream now, as the free that needs it cannot.
  // Other memory is borrowed, and its owner decides when it is reused.
  if (memory.get_deleter() != free_block) return;
  auto* block = static_cast<Block*>(memory.get_context());
  block_cache(block->device).record_stream(block, stream);
}

}  // namespace hostnpu::backend
