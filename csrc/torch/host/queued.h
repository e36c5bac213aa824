// The host route on a stream that is blocked or capturing. The meta kernel says what to allocate,
// and the CPU's kernel becomes the body of a task.
#pragma once

#include "acl/acl_base.h"
#include "torch/host/roles.h"

namespace hostnpu::backend {

// `on_host` is what `HostOperator::host_arguments` made of `arguments`. Gives the results,
// or nothing if they cannot be known before the kernel runs. Then nothing has changed.
std::optional<torch::jit::Stack> queue_on_host(const c10::OperatorHandle& op,
                                               c10::ArrayRef<c10::IValue> arguments,
                                               const torch::jit::Stack& on_host, const Draw& draw,
                                               c10::DeviceIndex device, aclrtStream stream);

}  // namespace hostnpu::backend
