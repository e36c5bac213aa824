// Devices, streams and events as c10 sees them.
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "torch/client/dtype.h"
#include "torch/client/status.h"
#include "torch/compat.h"
#include "torch/device/allocator.h"
#include "torch/device/chip.h"
#include "torch/device/devices.h"
#include "torch/device/event.h"
#include "torch/device/graph.h"
#include "torch/device/streams.h"

namespace hostnpu::backend {
namespace {

class Guard final : public compat::GuardBase {
 public:
  c10::DeviceType type() const override { return kDeviceType; }

  c10::DeviceIndex deviceCount() const noexcept override {
    c10::DeviceIndex count = 0;
    try {
      count = device_count();
    } catch (const c10::Error&) {
      count = 0;  // A bad setting, which the first use of the device reports.
    }
    note_autograd_threads(count);
    return count;
  }

  c10::Device getDevice() const override { return {kDeviceType, current_device()}; }

  void setDevice(c10::Device device) const override {
    set_current_device_unchecked(resolve_device(device.index()));
  }

  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) set_current_device_unchecked(device.index());
  }

  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    if (device != previous) setDevice(device);
    return previous;
  }

  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    resolve_device(device.index());
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = 0;
    for (int index = 0; index < c10::NumScalarTypes; ++index) {
      if (chip_has_dtype(to_acl(static_cast<c10::ScalarType>(index)))) {
        capability.capability_data.capability_bits |= uint64_t{1} << index;
      }
    }
    return capability;
  }

  void synchronizeDevice(c10::DeviceIndex device) const override { synchronize_device(device); }

  c10::Stream getStream(c10::Device device) const override {
    return current_torch_stream(device.index());
  }

  c10::Stream getDefaultStream(c10::Device device) const override {
    return default_torch_stream(device.index());
  }

  c10::Stream getStreamFromGlobalPool(c10::Device device, bool high_priority) const override {
    return stream_from_pool(device.index(), high_priority ? -1 : 0);
  }

  c10::Stream getNewStream(c10::Device device, int priority) const override {
    return stream_from_pool(device.index(), priority);
  }

  c10::Stream exchangeStream(c10::Stream stream) const override { return exchange_stream(stream); }

  bool queryStream(const c10::Stream& stream) const override {
    aclrtStreamStatus status = ACL_STREAM_STATUS_RESERVED;
    check(aclrtStreamQuery(acl_stream(stream), &status), "aclrtStreamQuery");
    return status == ACL_STREAM_STATUS_COMPLETE;
  }

  void synchronizeStream(const c10::Stream& stream) const override {
    synchronize(acl_stream(stream));
  }

  bool isStreamCapturing(const c10::Stream& stream) const override {
    return getStreamCaptureId(stream) != 0;
  }

  uint64_t getStreamCaptureId(const c10::Stream& stream) const override {
    return reinterpret_cast<uintptr_t>(Graph::capturing(stream));
  }

  void* getStreamNativeHandle(c10::Stream stream) const override { return acl_stream(stream); }

  void waitStream(const c10::Stream& waiter, const c10::Stream& source) const override {
    wait_stream(waiter, source);
  }

  void recordDataPtrOnStream(const c10::DataPtr& memory, const c10::Stream& stream) const override {
    record_stream(memory, stream);
  }

  // An event is null until it is first recorded.
  void record(void** event, const c10::Stream& stream, c10::DeviceIndex device,
              c10::EventFlag /*flag*/) const override {
    TORCH_CHECK(device == -1 || device == stream.device_index(),
                "An event of npu:", static_cast<int>(device), " cannot be recorded on a stream of ",
                stream.device());
    if (*event == nullptr) {
      *event = record_event(stream).release();
    } else {
      check(aclrtRecordEvent(*event, acl_stream(stream)), "aclrtRecordEvent");
    }
  }

  void block(void* event, const c10::Stream& stream) const override {
    if (event == nullptr) return;
    check(aclrtStreamWaitEvent(acl_stream(stream), event), "aclrtStreamWaitEvent");
  }

  bool queryEvent(void* event) const override {
    if (event == nullptr) return true;
    bind_device(-1);
    aclrtEventRecordedStatus status = ACL_EVENT_RECORDED_STATUS_NOT_READY;
    check(aclrtQueryEventStatus(event, &status), "aclrtQueryEventStatus");
    return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
  }

  void synchronizeEvent(void* event) const override {
    if (event == nullptr) return;
    bind_device(-1);
    check(aclrtSynchronizeEvent(event), "aclrtSynchronizeEvent");
  }

  double elapsedTime(void* start, void* end, c10::DeviceIndex device) const override {
    bind_device(device);
    // As the vendor's adapter does.
    for (void* const event : {start, end}) synchronizeEvent(event);
    float milliseconds = 0;
    check(aclrtEventElapsedTime(&milliseconds, start, end), "aclrtEventElapsedTime");
    return milliseconds;
  }

  void destroyEvent(void* event, c10::DeviceIndex /*device*/) const noexcept override {
    const Event owner(event);
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

}  // namespace
}  // namespace hostnpu::backend
