// The limits of a row that are conditions on a whole call.
#pragma once

#include "api/objects/arguments.h"
#include "bridge/condition.h"

namespace hostnpu::api {

// By the operator's number. Generated from the rows.
extern const std::span<const bridge::Limit> kLimits[];

struct BrokenLimits {
  bool any = false;
  std::optional<ops::Plan> fault;  // For a call on which a card's kernel faults. It does so too.
};

// Refuses a call that a card does.
BrokenLimits apply_limits(size_t number, const Arguments& given);

// As hostnpuTolerateLimits.
void set_tolerance(bool tolerates);

}  // namespace hostnpu::api
