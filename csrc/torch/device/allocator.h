// Where the memory of device tensors comes from.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Storage.h>
#include <c10/core/Stream.h>

#include "torch/device/peak.h"
#include "torch/device/plugged.h"

namespace hostnpu::backend {

// Allocates on the current device, for its current stream.
// That of -1 follows the current device.
c10::Allocator* device_allocator(c10::DeviceIndex device = -1);

// The same on a given device. No bytes give a null pointer. Throws c10::OutOfMemoryError.
c10::DataPtr allocate(size_t bytes, c10::DeviceIndex device);

// It may be freed as soon as its launch is queued: the block is only reused later on that stream.
c10::DataPtr allocate_workspace(size_t bytes, c10::DeviceIndex device);

// Keeps `memory`, once freed, from reuse until the work then queued on `stream` has run.
void record_stream(const c10::DataPtr& memory, c10::Stream stream);

// Memory of the host's that operators use like the device's. It takes none of the capacity.
c10::DataPtr allocate_swapped(size_t bytes, c10::DeviceIndex device);

// From now on every allocation goes to it, and none is cached.
void replace_allocator(PluggedAllocator allocator);
bool is_allocator_replaced();

// Tells a dry run what the memory is for. The second is for a storage that is about to move there.
void label(const c10::DataPtr& memory, Use use);
void carry_label(const c10::Storage& storage, const c10::DataPtr& memory);

}  // namespace hostnpu::backend
