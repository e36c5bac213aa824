// The two phases of every operator. The generated entry points are one call of these each.
#pragma once

#include "api/objects/arguments.h"

namespace hostnpu::api {

// Calls an operator's plan with its arguments. Generated, in the order of ops::all_operators().
using Planner = ops::Plan (*)(const Arguments& given);
extern const Planner kPlanners[];

// `number` is the operator's position there.
aclnnStatus first_phase(size_t number, const hostnpuArgument* given, uint64_t* workspace_size,
                        aclOpExecutor** executor) noexcept;
aclnnStatus second_phase(size_t number, void* workspace, uint64_t workspace_size,
                         aclOpExecutor* executor, aclrtStream stream) noexcept;

// As hostnpuRelaunchExecutor.
bool relaunch(Executor& executor, std::span<const void* const> data, void* workspace,
              uint64_t workspace_size, aclrtStream stream);

}  // namespace hostnpu::api
