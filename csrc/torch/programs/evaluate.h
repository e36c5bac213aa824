#pragma once

#include "torch/programs/program.h"
#include "torch/programs/values.h"

namespace hostnpu::programs {

// Runs the program, which may give its parameters other values.
void evaluate(const Program& program, Values& parameters);

}  // namespace hostnpu::programs
