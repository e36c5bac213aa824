// Launches any operator from its row, with no code of its own.
#pragma once

#include <ATen/core/ivalue.h>

#include "torch/device/rows.h"

namespace hostnpu::backend {

// One value for each parameter, of the type that its kind says, or None for a null pointer. A
// tensor on the CPU is a constant, which is uploaded. A gap of ours is a NotImplementedError.
void launch_row(const Row& row, c10::ArrayRef<c10::IValue> arguments);

}  // namespace hostnpu::backend
