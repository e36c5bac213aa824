// The host waiting for streams. Each wait does two things: it blocks until tasks have run, and it
// advances the host's clock, so that the program may rely on them.
#pragma once

#include <cstdint>

#include "runtime/lock.h"
#include "runtime/stream.h"

namespace hostnpu::runtime {

// From a timeout of the C API: milliseconds, or -1 for none.
Deadline deadline_after(int32_t timeout);

// Each throws a fault of the tasks that it waited for.
void synchronize_stream(void* stream, Deadline deadline);
void synchronize_device(Deadline deadline);

// Waits like a synchronisation, but leaves faults for the next one.
void drain_device(int device);

// Whether the stream has finished. If so, the program may rely on that.
bool query_stream(void* stream);

void throw_stream_fault(void* stream);

// Looks for races that show only afterwards, so that the findings are complete.
void poll_races();
// The same, but only `throw_unraised_error` will raise what has been found so far.
void dismiss_races();

// Throws a race of strict mode, or a fault of any stream, that no call has raised. Never waits.
void throw_unraised_error();

// As a query of every stream.
void order_finished_work();

// Notes that the host knows all of this to be over.
void order_host_after(const Lock& lock, const Clock& clock);
void order_host_after(const Lock& lock, const Timeline& timeline);

// Waits for the tasks submitted so far, and orders the host after them.
void await_submitted(Lock& lock, Stream& stream, Deadline deadline = {});

// What every synchronisation ends with: findings, then the fault or the strict mode's error.
void conclude_synchronization(Lock& lock, Stream& stream, Tick up_to);

}  // namespace hostnpu::runtime
