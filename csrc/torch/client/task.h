// Runs the backend's own code as a task of a stream.
#pragma once

#include <c10/util/ArrayRef.h>

#include <functional>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// It may run, and be destroyed, on any thread and without Python's lock. So it must keep no device
// tensor, and no tensor that Python knows. An exception is a fault of the stream.
using TaskBody = std::function<void(const hostnpuTaskRun& run)>;

// Returns at once. A null name makes it a plain copy, which traces leave out. With `holds_memory`,
// this returns the hold that the body must have released.
hostnpuHold* submit_task(const char* name, c10::ArrayRef<hostnpuOperand> operands, TaskBody body,
                         aclrtStream stream, bool holds_memory = false);

// False if the caller may do the work at once, and then declare it.
bool would_wait(c10::ArrayRef<hostnpuOperand> operands, aclrtStream stream);

// Waits until the caller may do the work itself. Orders nothing for the program.
void await_turn(c10::ArrayRef<hostnpuOperand> operands, aclrtStream stream);

}  // namespace hostnpu::backend
