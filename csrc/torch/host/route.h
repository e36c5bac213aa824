// The host route: PyTorch's CPU kernel, run in place on device memory as a launch on the stream.
#pragma once

#include <ATen/core/stack.h>
#include <c10/core/DispatchKeySet.h>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

// Replaces the arguments of an operator on `stack` with its results. A native kernel calls
// this for a dtype or option that it lacks, after the call has passed its Gate, which gives
// `device`.
void run_on_host(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::DeviceIndex device,
                 torch::jit::Stack* stack);

// The key of the CPU kernel for a call with these keys: strided, or of a sparse layout.
c10::DispatchKey cpu_key(c10::DispatchKeySet keys);

// Claims the operators that the dispatcher's fallback would miss, leaving out those that have a
// kernel for the device. Call it once, after every static registration.
void register_host_route();

}  // namespace hostnpu::backend
