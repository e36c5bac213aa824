// The host route on a stream that is blocked or capturing. The meta kernel says what to allocate,
// and the CPU's kernel becomes the body of a task.
#pragma once

#include "acl/acl_base.h"
#include "torch/host/meta.h"
#include "torch/host/roles.h"

namespace hostnpu::backend {

// In both, `on_host` is what `HostOperator::host_arguments` made of `arguments`.

// The layouts of the call's results, or nothing if they cannot be known before the kernel runs.
std::optional<MetaCall> predict(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
                                const torch::jit::Stack& on_host, aclrtStream stream);

// Allocates the results that `predicted` describes, and gives them.
torch::jit::Stack queue_on_host(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
                                const torch::jit::Stack& on_host, const MetaCall& predicted,
                                const Draw& draw, c10::DeviceIndex device, aclrtStream stream);

}  // namespace hostnpu::backend
