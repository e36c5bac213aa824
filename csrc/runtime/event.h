// Events: points in a stream that the host and other streams can wait for.
#pragma once

#include <cstddef>

#include "runtime/lock.h"

namespace hostnpu::runtime {

// What an event may be used for. That depends on the function and flags that created it.
struct EventUses {
  bool stream_wait;
  bool timing;
  bool reset;
  bool old_query;
  // A flag, which a record raises and a reset clears. A wait may come before the record.
  bool external = false;
};

void* create_event(EventUses uses);
// Waits that are already queued are not affected.
void destroy_event(void* event);

void record_event(void* event, void* stream);
void reset_event(void* event, void* stream);
void make_stream_wait(void* stream, void* event);

// An event that was never recorded is complete. The program may rely on a complete one.
void synchronize_event(void* event);
bool query_event(void* event);
bool query_event_by_old_function(void* event);

// Whether every stream that was made to wait for the event has got past that wait.
bool query_event_waits(void* event);

// If the event is complete, has the race checker forget the accesses to a range that precede it,
// and returns true. Orders nothing else.
bool retire_accesses(void* event, const void* address, size_t bytes);

float elapsed_milliseconds(void* start, void* end);

void destroy_all_events(const Lock& lock);

}  // namespace hostnpu::runtime
