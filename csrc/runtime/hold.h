// Device memory that a task goes on using, from another thread, after its body has returned.
//
// A hold is no part of the order that a program may rely on. It only delays the work that would
// otherwise see, or disturb, a task that is half done.
#pragma once

#include <memory>
#include <span>

#include "runtime/lock.h"
#include "runtime/operand.h"

namespace hostnpu::runtime {

struct Stream;

// A task's hold blocks the stream of a later task that conflicts with it. A hold that a caller took
// by itself makes the thread that submits such a task wait.
enum class Holds : uint8_t { OfCallers, All };

// Ends a hold under the lock. The streams that this wakes run with the next task that finishes.
struct EndHold {
  void operator()(void* hold) const noexcept;
};
using HoldOwner = std::unique_ptr<void, EndHold>;

// These two give a handle. The memory outlives a free until the hold ends.
HoldOwner hold_for_task(const Lock& lock, std::span<const Operand> operands);
void* hold_memory(std::span<const Operand> operands);

// Also runs, on this thread, the tasks that waited for the hold.
void release_hold(void* hold);

// Needs no lock.
bool any_hold();

// A hold conflicts with an operand if they share a byte, unless both only read it.
bool is_held(const Lock& lock, std::span<const Operand> operands);
void await_holds(Lock& lock, std::span<const Operand> operands, Holds which = Holds::All);
void block_for_holds(Lock& lock, Stream& stream, std::span<const Operand> operands);

// Blocks the stream until the hold ends, if it has not ended yet.
void block_for_hold(void* stream, void* hold);
void block_for_hold(Lock& lock, Stream& stream, void* hold);

// For a task that races while other streams may be waiting for a hold. It then runs after their
// queued tasks, so that the program still gets its answer in program order.
void block_for_other_streams(Lock& lock, Stream& stream);

// False if the deadline passed first.
bool await_holds_on_device(Lock& lock, int device, Deadline deadline);

// For the child of a fork, where the threads that would release them do not exist.
void drop_holds_after_fork(const Lock& lock);

}  // namespace hostnpu::runtime
