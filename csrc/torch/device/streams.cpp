// A stream's id is the runtime's, so PyTorch, traces and findings all call it by one number.
#include "torch/device/streams.h"

#include <array>
#include <mutex>
#include <unordered_map>

#include "torch/client/status.h"
#include "torch/device/devices.h"
#include "torch/device/effects.h"
#include "torch/device/event.h"
#include "torch/device/options.h"
#include "torch/device/sync_debug.h"

namespace hostnpu::backend {
namespace {

constexpr c10::StreamId kDefaultId = 0;
constexpr size_t kPoolSize = 32;

struct Known {
  aclrtStream handle;
  int priority;
};

struct Pool {
  std::array<c10::StreamId, kPoolSize> ids{};  // kDefaultId until the slot's first use.
  size_t handed_out = 0;
};

struct DeviceStreams {
  std::unordered_map<c10::StreamId, Known> known;
  Pool normal;
  Pool urgent;
};

struct Registry {
  std::mutex mutex;
  std::array<DeviceStreams, kMaxDevices> devices;
};

// Never destroyed: tensors are freed, and so streams looked up, until the process ends.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

struct Current {
  c10::StreamId id = kDefaultId;
  aclrtStream handle = nullptr;  // Looked up at the first launch.
};

thread_local std::array<Current, kMaxDevices> thread_streams;

c10::Stream make_stream(c10::DeviceIndex device, c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, c10::Device(kDeviceType, device), id);
}

// The registry must be locked.
c10::StreamId enrol(c10::DeviceIndex device, aclrtStream handle, int priority) {
  int32_t id = 0;
  check(aclrtStreamGetId(handle, &id), "aclrtStreamGetId");
  registry().devices[device].known.try_emplace(id, Known{handle, priority});
  return id;
}

// Makes the stream's device the thread's ACL device.
Known look_up(c10::Stream stream) {
  TORCH_CHECK(stream.device_type() == kDeviceType, "Expected an npu stream, but got ", stream);
  const c10::DeviceIndex device = bind_device(stream.device_index());
  if (stream.id() == kDefaultId) {
    aclrtStream handle = nullptr;
    check(aclrtCtxGetCurrentDefaultStream(&handle), "aclrtCtxGetCurrentDefaultStream");
    return {handle, 0};
  }
  const std::lock_guard lock(registry().mutex);
  const auto& known = registry().devices[device].known;
  const auto found = known.find(stream.id());
  TORCH_CHECK(found != known.end(), "There is no ", stream);
  return found->second;
}

}  // namespace

aclrtStream current_stream(c10::DeviceIndex device) {
  note_effect();
  device = bind_device(device);
  Current& current = thread_streams[device];
  if (current.handle == nullptr) [[unlikely]] {
    current.handle = look_up(make_stream(device, current.id)).handle;
  }
  return current.handle;
}

aclrtStream acl_stream(c10::Stream stream) {
  note_effect();
  return look_up(stream).handle;
}

void finish_launch(aclrtStream stream, const char* call) {
  check(options().launch_blocking ? aclrtSynchronizeStream(stream) : hostnpuTakeStreamFault(stream),
        call);
}

void synchronize(aclrtStream stream) {
  synchronize_unseen(stream);
  warn_or_fail_for_wait();
}

void wait_stream(c10::Stream waiter, c10::Stream source) {
  const Event event = record_event(source);
  check(aclrtStreamWaitEvent(acl_stream(waiter), event.get()), "aclrtStreamWaitEvent");
}

c10::Stream current_torch_stream(c10::DeviceIndex device) {
  device = resolve_device(device);
  return make_stream(device, thread_streams[device].id);
}

c10::Stream default_torch_stream(c10::DeviceIndex device) {
  return make_stream(resolve_device(device), kDefaultId);
}

c10::Stream stream_from_pool(c10::DeviceIndex device, int priority) {
  device = bind_device(device);
  const std::lock_guard lock(registry().mutex);
  DeviceStreams& streams = registry().devices[device];
  Pool& pool = priority < 0 ? streams.urgent : streams.normal;
  c10::StreamId& id = pool.ids[pool.handed_out++ % kPoolSize];
  if (id == kDefaultId) {
    aclrtStream handle = nullptr;
    check(aclrtCreateStream(&handle), "aclrtCreateStream");
    id = enrol(device, handle, priority < 0 ? -1 : 0);
  }
  return make_stream(device, id);
}

int stream_priority(c10::Stream stream) { return look_up(stream).priority; }

c10::Stream external_stream(c10::DeviceIndex device, aclrtStream stream) {
  device = bind_device(device);
  // Refuses a handle that is no stream, or one of another device.
  check(hostnpuAwaitTurn(stream), "hostnpuAwaitTurn");
  const std::lock_guard lock(registry().mutex);
  return make_stream(device, enrol(device, stream, 0));
}

c10::Stream exchange_stream(c10::Stream stream) {
  const c10::DeviceIndex device = resolve_device(stream.device_index());
  Current& current = thread_streams[device];
  const c10::Stream previous = make_stream(device, current.id);
  if (stream.id() != current.id) current = {.id = stream.id()};
  return previous;
}

}  // namespace hostnpu::backend
