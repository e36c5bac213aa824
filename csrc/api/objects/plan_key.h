// What the first phase of a call depends on: all but the addresses of its tensors.
#pragma once

#include "api/objects/objects.h"
#include "bridge/call_cache.h"
#include "hostnpu/operators.h"

namespace hostnpu::api {

// Also lists the descriptors in `executor`, by slot. It gives up on a handle that is not live, and
// leaves the refusal to the checks.
void describe_call(const ops::Operator& op, const hostnpuArgument* given, Executor& executor,
                   bridge::CallKey& key);

}  // namespace hostnpu::api
