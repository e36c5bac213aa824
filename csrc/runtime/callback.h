// The program's own functions as tasks of a stream.
#pragma once

#include <cstdint>

#include "runtime/lock.h"

namespace hostnpu::runtime {

struct Callback {
  void (*function)(void*);
  void* argument;
};

// Runs it on a new thread, so that two of them on different streams may wait for each other.
void launch_host_function(void* stream, Callback callback);

void subscribe(uint64_t thread, void* stream);
// Callbacks of the stream that have not run are dropped.
void unsubscribe(uint64_t thread, void* stream);

// Runs it on the stream's subscribed thread, in `process_report`.
void launch_callback(void* stream, Callback callback, bool blocks);
void process_report(Deadline deadline);

// Unsubscribes every stream.
void drop_all_callbacks(Lock& lock);
void drop_callbacks_after_fork(const Lock& lock);

}  // namespace hostnpu::runtime
