// PyTorch's streams, and the ACL streams behind them.
#pragma once

#include <c10/core/Stream.h>

#include "acl/acl_base.h"

namespace hostnpu::backend {

// The stream that this thread launches on. Initialises the backend, and makes `device` the thread's
// ACL device, so that the caller can launch at once. PyTorch's current device does not change.
// Here and below, -1 stands for the current device.
aclrtStream current_stream(c10::DeviceIndex device);

// The ACL stream behind `stream`. Makes its device the thread's ACL device.
aclrtStream acl_stream(c10::Stream stream);

// To be called after each launch. Raises the stream's kernel fault in the name of `call`, and
// waits for the stream under ASCEND_LAUNCH_BLOCKING.
void finish_launch(aclrtStream stream, const char* call);

void synchronize(aclrtStream stream);

// Makes later work on `waiter` wait for the work now on `source`, without blocking the host.
void wait_stream(c10::Stream waiter, c10::Stream source);

c10::Stream current_torch_stream(c10::DeviceIndex device);
c10::Stream default_torch_stream(c10::DeviceIndex device);

// The next of a fixed set of streams, in rotation, as for CUDA. A negative priority is high.
c10::Stream stream_from_pool(c10::DeviceIndex device, int priority = 0);

int stream_priority(c10::Stream stream);

// Wraps a stream that the caller made through the C API, and keeps alive.
c10::Stream external_stream(c10::DeviceIndex device, aclrtStream stream);

// Makes `stream` this thread's current one on its device, and returns the one that was.
c10::Stream exchange_stream(c10::Stream stream);

}  // namespace hostnpu::backend
