// The block caches behind PyTorch's allocator interface.
#include "torch/device/allocator.h"

#include <c10/util/Synchronized.h>

#include <atomic>
#include <deque>
#include <map>

#include "acl/acl.h"
#include "hostnpu/memory.h"
#include "torch/client/status.h"
#include "torch/device/block_cache.h"
#include "torch/device/devices.h"
#include "torch/device/options.h"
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

// Null for memory that is borrowed, or that no cache has.
Block* block_of(const c10::DataPtr& memory) {
  return memory.get_deleter() == free_block ? static_cast<Block*>(memory.get_context()) : nullptr;
}

// It takes the place of the caches. Set only before the devices are initialised.
std::optional<PluggedAllocator> replacement;

c10::DataPtr allocate_plugged(PluggedAllocator plugged, size_t bytes, c10::Stream stream) {
  aclrtStream handle = acl_stream(stream);
  void* const address = plugged.allocate(bytes, stream.device_index(), handle);
  TORCH_CHECK_WITH(OutOfMemoryError, address != nullptr,
                   "NPU out of memory. The plugged allocator "
                   "gave no memory for ",
                   bytes, " bytes.");
  return c10::InefficientStdFunctionContext::makeDataPtr(
      address, [=](void* freed) { plugged.free(freed, bytes, stream.device_index(), handle); },
      stream.device());
}

// Once, at the line where a card would have stopped.
void report_overdraft() {
  static std::atomic<bool> reported = false;
  if (reported.exchange(true)) return;
  hostnpuReportFinding(HOSTNPU_FINDING_CHIP,
                       "A card would run out of memory here. The dry run goes on.", nullptr);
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
  if (replacement) [[unlikely]]
    return allocate_plugged(*replacement, bytes, stream);
  BlockCache& cache = block_cache(stream.device_index());
  Block* block = cache.allocate(bytes, stream);
  c10::DataPtr memory{block->address, block, free_block, stream.device()};
  if (options().dry && cache.overdrafts() != 0) report_overdraft();
  return memory;
}

c10::DataPtr allocate_workspace(size_t bytes, c10::DeviceIndex device) {
  if (bytes == 0) return {};
  c10::DataPtr workspace = allocate(bytes, device);
  label(workspace, Use::Workspace);
  return workspace;
}

c10::DataPtr allocate_swapped(size_t bytes, c10::DeviceIndex device) {
  bind_device(device);
  void* address = nullptr;
  if (bytes != 0) check(hostnpuMallocUncharged(&address, bytes), "hostnpuMallocUncharged");
  return {address, address, [](void* freed) { aclrtFree(freed); }, {kDeviceType, device}};
}

void replace_allocator(PluggedAllocator allocator) {
  TORCH_CHECK(!is_initialized(), "The allocator cannot be changed once the device has been used");
  replacement = allocator;
}

bool is_allocator_replaced() { return replacement.has_value(); }

void label(const c10::DataPtr& memory, Use use) {
  if (!options().dry) return;
  if (const Block* const block = block_of(memory)) block_cache(block->device).label(*block, use);
}

void carry_label(const c10::Storage& storage, const c10::DataPtr& memory) {
  if (!options().dry) return;
  // FSDP resizes a storage to nothing and back, so the label has to outlive the block.
  static auto& emptied =
      *new c10::Synchronized<std::map<c10::weak_intrusive_ptr<c10::StorageImpl>, Use>>;
  emptied.withLock([&](auto& labels) {
    const auto key = storage.getWeakStorageImpl();
    if (const Block* const block = block_of(storage.data_ptr())) {
      if (const auto use = block_cache(block->device).label_of(*block)) labels[key] = *use;
    }
    if (const auto found = labels.find(key); found != labels.end()) label(memory, found->second);
  });
}

void record_stream(const c10::DataPtr& memory, c10::Stream stream) {
  acl_stream(stream);  // Refuses a bad stream now, as the free that needs it cannot.
  // Other memory is borrowed, and its owner decides when it is reused.
  if (Block* block = block_of(memory)) block_cache(block->device).record_stream(block, stream);
}

}  // namespace hostnpu::backend
