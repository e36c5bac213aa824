#include "torch/host/capacity.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <utility>

#include "torch/device/allocator.h"
#include "torch/device/chip.h"
#include "torch/host/meta.h"
#include "torch/rules/boxed_tensors.h"

namespace hostnpu::backend {
namespace {

constexpr size_t kLargeRequest = size_t{1} << 20;

thread_local CapacityWatch* current_watch = nullptr;

// The CPU's allocator, unchanged but for the call to the watch.
class WatchedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    if (bytes >= kLargeRequest && current_watch != nullptr) current_watch->on_request(bytes);
    return inner_->allocate(bytes);
  }
  c10::DeleterFnPtr raw_deleter() const override { return inner_->raw_deleter(); }
  bool is_simple_data_ptr(const c10::DataPtr& data) const override {
    return inner_->is_simple_data_ptr(data);
  }
  void copy_data(void* destination, const void* source, size_t bytes) const override {
    inner_->copy_data(destination, source, bytes);
  }

 private:
  c10::Allocator* inner_ = c10::GetCPUAllocator();
};

size_t unallocated_bytes(c10::DeviceIndex device) {
  const auto stats = c10::getDeviceAllocator(c10::kPrivateUse1)->getDeviceStats(device);
  constexpr auto kAllPools = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);
  return chip_info().capacity - stats.allocated_bytes[kAllPools].current;
}

std::optional<std::vector<size_t>> result_sizes(const c10::OperatorHandle& op,
                                                c10::ArrayRef<c10::IValue> arguments) {
  const std::optional<MetaCall> meta = call_meta(op, arguments);
  if (!meta) return std::nullopt;
  std::vector<size_t> sizes;
  for (size_t position = 0; position < meta->results.size(); ++position) {
    if (op.schema().returns()[position].alias_info() != nullptr) continue;
    for_each_tensor(meta->results[position], [&](const at::Tensor& result) {
      sizes.push_back(result.numel() * result.itemsize());
    });
  }
  return sizes;
}

}  // namespace

CapacityWatch::CapacityWatch(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
                             c10::DeviceIndex device)
    : op_(op), arguments_(arguments), device_(device), outer_(std::exchange(current_watch, this)) {
  // Installed on first use, so that a program that never uses the device keeps PyTorch's own.
  [[maybe_unused]] static const bool installed = [] {
    c10::SetCPUAllocator(new WatchedAllocator);
    return true;
  }();
}

CapacityWatch::~CapacityWatch() { current_watch = outer_; }

void CapacityWatch::on_request(size_t bytes) {
  if (bytes <= unallocated_bytes(device_)) return;
  current_watch = nullptr;
  // The allocator words the error.
  if (const auto sizes = result_sizes(op_, arguments_)) {
    std::vector<c10::DataPtr> results;
    for (const size_t size : *sizes) results.push_back(allocate(size, device_));
  } else {
    if (bytes > chip_info().capacity) allocate(bytes, device_);
    current_watch = this;
  }
}

}  // namespace hostnpu::backend
