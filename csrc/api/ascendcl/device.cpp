// Devices and contexts.
#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "runtime/context.h"
#include "runtime/overflow.h"
#include "runtime/recording.h"
#include "runtime/settings.h"
#include "runtime/synchronize.h"
#include "runtime/waits.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

int64_t attribute(uint32_t device, aclrtDevAttr attr) {
  runtime::check_device(device);
  const runtime::Settings& settings = runtime::settings();
  switch (attr) {
    case ACL_DEV_ATTR_AICPU_CORE_NUM:
      return settings.chip.resources.ai_cpus;
    case ACL_DEV_ATTR_AICORE_CORE_NUM:
    case ACL_DEV_ATTR_CUBE_CORE_NUM:
      return settings.chip.resources.cube_cores;
    case ACL_DEV_ATTR_VECTOR_CORE_NUM:
      return settings.chip.resources.vector_cores;
    case ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE:
      return static_cast<int64_t>(settings.capacity);
    case ACL_DEV_ATTR_L2_CACHE_SIZE:
      return runtime::kAssumedL2Bytes;
  }
  fail(Status::InvalidParam, "attr is ", +attr, "; it must be one of aclrtDevAttr");
}

aclrtDevAttr as_attribute(aclDeviceInfo info) {
  api::check_range("deviceInfo", info, ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_L2_SIZE);
  if (info == ACL_DEVICE_INFO_AI_CORE_NUM) return ACL_DEV_ATTR_AICORE_CORE_NUM;
  return info == ACL_DEVICE_INFO_L2_SIZE ? ACL_DEV_ATTR_L2_CACHE_SIZE
                                         : ACL_DEV_ATTR_VECTOR_CORE_NUM;
}

}  // namespace

const char* aclrtGetSocName() {
  const char* name = nullptr;
  guarded(__func__, [&] { name = runtime::current_chip().soc.c_str(); });
  return name;
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return guarded(__func__, [&] { required(count, "count") = runtime::settings().device_count; });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return guarded(__func__, [&] {
    runtime::set_device(deviceId);
    runtime::start_recording();
  });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return guarded(__func__, [&] {
    int32_t& result = required(deviceId, "deviceId");
    result = runtime::current_device();
  });
}

// Real clients go on using a device's streams and memory after a reset, so it releases nothing.
aclError aclrtResetDevice(int32_t deviceId) {
  return guarded(__func__, [&] { runtime::drain_device(deviceId); });
}

aclError aclrtResetDeviceForce(int32_t deviceId) {
  return guarded(__func__, [&] { runtime::drain_device(deviceId); });
}

aclError aclrtSynchronizeDevice() {
  return guarded(__func__, [] {
    runtime::synchronize_device({});
    runtime::count_wait();
  });
}

aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout) {
  return guarded(__func__, [&] {
    runtime::synchronize_device(runtime::deadline_after(timeout));
    runtime::count_wait();
  });
}

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t* value) {
  return guarded(__func__,
                 [&] { required(value, "value") = attribute(deviceId, as_attribute(deviceInfo)); });
}

aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attr, int64_t* value) {
  return guarded(__func__, [&] { required(value, "value") = attribute(deviceId, attr); });
}

aclError aclrtGetPrimaryCtxState(int32_t deviceId, uint32_t* flags, int32_t* active) {
  return guarded(__func__, [&] {
    int32_t& result = required(active, "active");
    runtime::check_device(deviceId);
    const runtime::Lock lock = runtime::lock_runtime();
    result = runtime::device_state(lock, deviceId).default_context != nullptr ? 1 : 0;
    if (flags != nullptr) *flags = 0;
  });
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
  return guarded(__func__, [&] {
    api::check_range("mode", mode, ACL_RT_OVERFLOW_MODE_SATURATION, ACL_RT_OVERFLOW_MODE_INFNAN);
    runtime::current_device();
    const runtime::Chip& chip = runtime::current_chip();
    const bool saturate = mode == ACL_RT_OVERFLOW_MODE_SATURATION;
    if (!(saturate ? chip.family->can_saturate : chip.family->can_overflow)) {
      fail(Status::NotSupported, chip.soc, " has only the ", saturate ? "inf/NaN" : "saturation",
           " mode");
    }
    runtime::set_saturation(saturate);
  });
}

aclError aclrtDeviceCanAccessPeer(int32_t* canAccessPeer, int32_t deviceId, int32_t peerDeviceId) {
  return guarded(__func__, [&] {
    int32_t& result = required(canAccessPeer, "canAccessPeer");
    runtime::check_device(deviceId);
    runtime::check_device(peerDeviceId);
    result = deviceId != peerDeviceId ? 1 : 0;
  });
}

aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags) {
  return guarded(__func__, [&] {
    api::check_zero("flags", flags);
    runtime::set_peer_access(peerDeviceId, true);
  });
}

aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId) {
  return guarded(__func__, [&] { runtime::set_peer_access(peerDeviceId, false); });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return guarded(__func__, [&] {
    aclrtContext& result = required(context, "context");
    result = runtime::create_context(deviceId);
    runtime::start_recording();
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return guarded(__func__, [&] { runtime::destroy_context(context); });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return guarded(__func__, [&] { runtime::set_current_context(context); });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return guarded(__func__, [&] {
    aclrtContext& result = required(context, "context");
    result = runtime::current_context_handle();
  });
}
