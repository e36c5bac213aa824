// Runs an operator's host program, where the process has PyTorch to run it with.
#pragma once

#include "api/objects/arguments.h"
#include "bridge/host_module.h"

namespace hostnpu::api {

// Loads the module at the first call. Without one, it throws a gap of ours that says why.
const bridge::HostModule& host_module();
bool has_host_module();

// A planner for any operator that has a program.
ops::Plan plan_on_host(const Arguments& given);

}  // namespace hostnpu::api
