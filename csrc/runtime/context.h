// Devices, their contexts, and the streams that contexts own.
#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/limits.h"
#include "runtime/lock.h"
#include "runtime/settings.h"
#include "runtime/stream.h"

namespace hostnpu::runtime {

struct Context {
  void* handle = nullptr;
  int device = 0;
  void* default_stream = nullptr;
};

struct Device {
  void* default_context = nullptr;
  uint64_t used_bytes = 0;
  int streams = 0;
  int graph_streams = 0;
  int events = 0;
  uint64_t next_stream_id = 1;
  std::bitset<kMaxDevices> peers{};  // Those that it may access.
};

Device& device_state(const Lock& lock, int device);

// The settings, which are fixed while any context exists.
const Settings& device_settings(const Lock& lock);

// Throws if the thread has none.
Context& current_context(const Lock& lock);

// A stream of any context. Null is the default stream of the thread's context.
Stream& find_stream(const Lock& lock, void* handle);

// The same for a stream that must belong to the thread's context.
Stream& own_stream(const Lock& lock, void* handle);

// The same, once no other thread is running its tasks. Waiting costs the caller no more than
// queueing would, and spares that thread the caller's work.
Stream& stream_for_work(Lock& lock, void* handle);

std::vector<std::shared_ptr<Stream>> all_streams(const Lock& lock);

// Whether either device has enabled access to the other.
bool are_peers(const Lock& lock, int device, int other);

void set_device(int device);
// For every thread that sets none, until the runtime is finalised.
void set_default_device(int device);
int current_device();
void set_peer_access(int peer, bool enabled);

void* create_context(int device);
void destroy_context(void* handle);
void set_current_context(void* handle);
void* current_context_handle();

void* default_stream();
uint64_t stream_id(void* stream);

void* create_stream();
// False while there have only been default streams. Needs no lock.
bool any_stream_created();
// Null for one that has been destroyed.
Stream* stream_if_alive(const Lock& lock, void* handle);
// Made when it is first asked for.
Stream& branch_of(const Lock& lock, Stream& trunk, size_t index);
// Waits for the stream's tasks, or with `force` drops those that have not started.
void destroy_stream(void* handle, bool force);
void set_stop_on_failure(void* stream, bool stop);

// Drops what has not started, on every device.
void destroy_all_contexts(Lock& lock);

}  // namespace hostnpu::runtime
