// The host route in a dry run.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <optional>

#include "hostnpu/hostnpu.h"
#include "torch/host/meta.h"

namespace hostnpu::backend {

// The layouts of the results, if the call is to be queued, so that the runtime can skip it.
// Otherwise the kernel is to be called directly, and this has made its inputs fit for that.
std::optional<MetaCall> predict_in_dry_run(const c10::OperatorHandle& op,
                                           c10::ArrayRef<c10::IValue> arguments,
                                           const torch::jit::Stack& on_host,
                                           c10::ArrayRef<hostnpuOperand> operands,
                                           aclrtStream stream);

}  // namespace hostnpu::backend
