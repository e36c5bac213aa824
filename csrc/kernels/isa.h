// The instruction sets (ISAs) that the kernels are compiled for, and the choice among them.
#pragma once

#include <string_view>
#include <vector>

namespace hostnpu::kernels {

// The ISAs that this build has and this CPU can run, best last: "baseline", "avx2", "avx512".
std::vector<std::string_view> available_isas();

// Loads the module of one of the available ISAs. Called once, before any kernel runs.
void load_isa(std::string_view isa);

}  // namespace hostnpu::kernels
