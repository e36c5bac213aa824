// The limits of a row that are conditions on a whole call.
#pragma once

#include "api/objects/arguments.h"
#include "bridge/condition.h"

namespace hostnpu::api {

// By the operator's number. Generated from the rows.
extern const std::span<const bridge::Limit> kLimits[];

// Refuses a call that a card does. For one on which its kernel faults, gives a plan that does so.
std::optional<ops::Plan> apply_limits(size_t number, const Arguments& given);

// As hostnpuTolerateLimits.
void set_tolerance(bool tolerates);

}  // namespace hostnpu::api
