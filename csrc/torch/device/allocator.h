// Where the memory of device tensors comes from.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Stream.h>

namespace hostnpu::backend {

// Allocates on the current device, for its current stream.
// That of -1 follows the current device.
c10::Allocator* device_allocator(c10::DeviceIndex device = -1);

// The same on a given device. No bytes give a null pointer. Throws c10::OutOfMemoryError.
c10::DataPtr allocate(size_t bytes, c10::DeviceIndex device);

// Keeps `memory`, once freed, from reuse until the work then queued on `stream` has run.
void record_stream(const c10::DataPtr& memory, c10::Stream stream);

}  // namespace hostnpu::backend
