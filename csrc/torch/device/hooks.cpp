// What ATen asks of an accelerator outside the dispatcher.
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "acl/acl.h"
#include "torch/client/status.h"
#include "torch/device/devices.h"
#include "torch/device/generator.h"
#include "torch/device/pinned_allocator.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return deviceCount() > 0; }
  void init() const override { initialize(); }
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return is_initialized(); }

  c10::DeviceIndex deviceCount() const override {
    return c10::impl::getDeviceGuardImpl(kDeviceType)->deviceCount();
  }

  c10::DeviceIndex getCurrentDevice() const override { return current_device(); }

  void setCurrentDevice(c10::DeviceIndex device) const override {
    set_current_device_unchecked(resolve_device(device));
  }

  c10::DeviceIndex exchangeDevice(c10::DeviceIndex device) const override {
    const c10::DeviceIndex previous = current_device();
    setCurrentDevice(device);
    return previous;
  }

  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex device) const override {
    return exchangeDevice(device);
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex device) const override {
    return default_generator(device);
  }

  at::Generator getNewGenerator(c10::DeviceIndex device) const override {
    return new_generator(device);
  }

  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }

  c10::Device getDeviceFromPtr(void* data) const override {
    bind_device(-1);
    aclrtPtrAttributes attributes;
    check(aclrtPointerGetAttributes(data, &attributes), "aclrtPointerGetAttributes");
    TORCH_CHECK(attributes.location.type == ACL_MEM_LOCATION_TYPE_DEVICE, data,
                " is not an address on an npu device");
    return {kDeviceType, static_cast<c10::DeviceIndex>(attributes.location.id)};
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

[[maybe_unused]] const bool registered = (at::RegisterPrivateUse1HooksInterface(new Hooks), true);

}  // namespace
}  // namespace hostnpu::backend
