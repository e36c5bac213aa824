// Device memory that a host launch goes on using, from another thread, after it was declared.
//
// A hold is no part of the order that a program may rely on. It only delays the work that would
// otherwise see, or disturb, a launch that is half done.
#pragma once

#include <span>

#include "runtime/launch.h"
#include "runtime/lock.h"

namespace hostnpu::runtime {

// Returns a handle. The memory outlives a free until it is released.
void* hold_memory(std::span<const Operand> operands);
void release_hold(void* hold);

// Needs no lock.
bool any_hold();

// Waits until no hold shares a byte with an operand, unless both only read it.
void await_holds(Lock& lock, std::span<const Operand> operands);

// False if the deadline passed first.
bool await_holds_on_device(Lock& lock, int device, Deadline deadline);

// For the child of a fork, where the threads that would release them do not exist.
void drop_holds_after_fork(const Lock& lock);

}  // namespace hostnpu::runtime
