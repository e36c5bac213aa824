#include "runtime/context.h"

#include <array>
#include <atomic>

#include "base/error.h"
#include "runtime/capture.h"
#include "runtime/handles.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"

namespace hostnpu::runtime {
namespace {

std::array<Device, kMaxDevices> devices;
auto& contexts = *new HandleTable<Context>("context");
auto& streams = *new HandleTable<Stream>("stream");

std::atomic<bool> streams_were_created = false;

thread_local void* thread_context = nullptr;
void* context_by_default = nullptr;  // Of the threads that have set none.

// Lets a thread that sets the same context before every launch do so without the lock.
std::atomic<uint64_t> destroyed_contexts = 0;
thread_local std::pair<void*, uint64_t> last_validated{};  // With the count at that time.

void check_stream_room(int device) {
  if (devices.at(device).streams < kMaxStreamsPerDevice) return;
  fail(Status::NoStreamResource, "device ", device, " already has the limit of ",
       kMaxStreamsPerDevice, " streams");
}

void* add_stream(const Context& context, uint64_t id) {
  Stream& stream = streams.add(std::make_shared<Stream>());
  stream.context = context.handle;
  stream.open({context.device, id}, HandleSource::slot_of(stream.handle));
  ++devices.at(context.device).streams;
  return stream.handle;
}

void* add_context(int device, uint64_t stream_id) {
  check_stream_room(device);
  Context& context = contexts.add(std::make_shared<Context>());
  context.device = device;
  context.default_stream = add_stream(context, stream_id);
  return context.handle;
}

void open_device(int device, void*& chosen) {
  check_device(device);
  fix_settings();
  const Lock lock = lock_runtime();
  void*& context = devices.at(device).default_context;
  if (contexts.find(context) == nullptr) context = add_context(device, 0);
  chosen = context;
}

void remove_stream(Lock& lock, const std::shared_ptr<Stream>& stream, bool force) {
  stop_recording(lock, *stream);
  if (!force) stream->await(lock, stream->timeline.now);
  for (const auto& branch : std::exchange(stream->branches, {})) remove_stream(lock, branch, force);
  // Other threads may submit whenever the lock is released, and the slot must be left at rest.
  while (!stream->has_finished(stream->timeline.now)) stream->abandon_queue(lock);
  if (streams.find(stream->handle) == nullptr) return;
  order_host_after(lock, stream->timeline);
  --devices.at(stream->timeline.name.device).streams;
  streams.remove(stream->handle);
}

void remove_context(Lock& lock, void* handle, bool force) {
  for (const auto& stream : streams.all()) {
    if (stream->context == handle && !force) stream->await(lock, stream->timeline.now);
  }
  contexts.remove(handle);
  ++destroyed_contexts;
  for (const auto& stream : streams.all()) {
    if (stream->context == handle) remove_stream(lock, stream, true);
  }
}

}  // namespace

Device& device_state(const Lock& /*lock*/, int device) { return devices.at(device); }

const Settings& device_settings(const Lock& /*lock*/) {
  const Settings* const fixed = fixed_settings();
  if (fixed == nullptr) fail(Status::NoContext, "another thread has called aclFinalize");
  return *fixed;
}

Context& current_context(const Lock& /*lock*/) {
  void* const handle = thread_context != nullptr ? thread_context : context_by_default;
  if (Context* const context = contexts.find(handle)) return *context;
  fail(Status::NoContext,
       thread_context == nullptr ? "this thread has no device"
                                 : "this thread's context was destroyed",
       "; call aclrtSetDevice first");
}

Stream& find_stream(const Lock& lock, void* handle) {
  return *streams.at(handle != nullptr ? handle : current_context(lock).default_stream);
}

Stream& own_stream(const Lock& lock, void* handle) {
  const Context& context = current_context(lock);
  Stream& stream = *streams.at(handle != nullptr ? handle : context.default_stream);
  if (stream.context != context.handle) {
    fail(Status::StreamOfOtherContext, stream.timeline.name,
         " does not belong to this thread's context, which is on device ", context.device,
         "; call aclrtSetDevice or aclrtSetCurrentContext first");
  }
  return stream;
}

Stream& stream_for_work(Lock& lock, void* handle) {
  while (true) {
    Stream& stream = own_stream(lock, handle);
    if (!stream.running()) return stream;
    stream.await_rest(lock);
  }
}

std::vector<std::shared_ptr<Stream>> all_streams(const Lock& /*lock*/) { return streams.all(); }

bool are_peers(const Lock& /*lock*/, int device, int other) {
  return devices.at(device).peers[other] || devices.at(other).peers[device];
}

void set_device(int device) { open_device(device, thread_context); }

void set_default_device(int device) { open_device(device, context_by_default); }

int current_device() { return current_context(lock_runtime()).device; }

void set_peer_access(int peer, bool enabled) {
  check_device(peer);
  const Lock lock = lock_runtime();
  const int device = current_context(lock).device;
  if (peer == device) fail(Status::InvalidParam, "peerDeviceId is ", peer, ", the current device");
  devices.at(device).peers[peer] = enabled;
}

void* create_context(int device) {
  check_device(device);
  fix_settings();
  const Lock lock = lock_runtime();
  return thread_context = add_context(device, devices.at(device).next_stream_id++);
}

void destroy_context(void* handle) {
  Lock lock = lock_runtime();
  if (devices.at(contexts.at(handle)->device).default_context == handle) {
    fail(Status::InvalidHandle, "the context is a device's default one, which cannot be destroyed");
  }
  remove_context(lock, handle, false);
  report_touches(lock);
}

void set_current_context(void* handle) {
  const std::pair validated{handle, destroyed_contexts.load(std::memory_order_relaxed)};
  if (handle == nullptr || validated != last_validated) {
    const Lock lock = lock_runtime();
    contexts.at(handle);
    last_validated = validated;
  }
  thread_context = handle;
}

void* current_context_handle() { return current_context(lock_runtime()).handle; }

void* default_stream() {
  const Lock lock = lock_runtime();
  return current_context(lock).default_stream;
}

uint64_t stream_id(void* stream) {
  const Lock lock = lock_runtime();
  return find_stream(lock, stream).timeline.name.id;
}

void* create_stream() {
  const Lock lock = lock_runtime();
  const Context& context = current_context(lock);
  check_stream_room(context.device);
  streams_were_created = true;
  return add_stream(context, devices.at(context.device).next_stream_id++);
}

bool any_stream_created() { return streams_were_created.load(std::memory_order_relaxed); }

Stream* stream_if_alive(const Lock& /*lock*/, void* handle) { return streams.find(handle); }

Stream& branch_of(const Lock& /*lock*/, Stream& trunk, size_t index) {
  while (trunk.branches.size() <= index) {
    void* const handle = add_stream(*contexts.at(trunk.context), trunk.timeline.name.id);
    trunk.branches.push_back(streams.at(handle));
    trunk.branches.back()->trunk = trunk.weak_from_this();
  }
  return *trunk.branches[index];
}

void destroy_stream(void* handle, bool force) {
  Lock lock = lock_runtime();
  const auto stream = streams.at(handle)->shared_from_this();
  if (contexts.at(stream->context)->default_stream == handle) {
    fail(Status::InvalidHandle, "the stream is a context's default one, which cannot be destroyed");
  }
  remove_stream(lock, stream, force);
  report_touches(lock);
}

void set_stop_on_failure(void* stream, bool stop) {
  const Lock lock = lock_runtime();
  find_stream(lock, stream).stop_on_failure = stop;
}

void destroy_all_contexts(Lock& lock) {
  for (auto live = contexts.all(); !live.empty(); live = contexts.all()) {
    for (const auto& context : live) remove_context(lock, context->handle, true);
  }
  for (Device& device : devices) device = {.streams = device.streams};
}

}  // namespace hostnpu::runtime
