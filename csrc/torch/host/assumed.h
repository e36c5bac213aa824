// The results of operators whose sizes depend on values, where a dry run does not compute them.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <optional>

#include "torch/host/meta.h"

namespace hostnpu::backend {

// A mask that was computed is counted. Otherwise this assumes what needs the most memory: that a
// mask is all true and that values are all different. It reports what it has assumed.
// Gives nothing for an operator that it has no rule for.
std::optional<MetaCall> assume_results(const c10::OperatorHandle& op,
                                       c10::ArrayRef<c10::IValue> arguments,
                                       const torch::jit::Stack& on_host);

inline constexpr std::string_view kPlaceholdersHold = "that their placeholders are right";

void report_assumption(const c10::OperatorHandle& op, std::string_view assumption);

}  // namespace hostnpu::backend
