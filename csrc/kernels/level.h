// The instruction-set levels that the kernels are compiled for, and the choice among them.
#pragma once

#include <string_view>
#include <vector>

namespace hostnpu::kernels {

// The levels that this build has and this CPU can run, best last: "baseline", "avx2", "avx512".
std::vector<std::string_view> available_levels();

// Loads the module of one of the available levels. Called once, before any kernel runs.
void load_level(std::string_view level);

}  // namespace hostnpu::kernels
