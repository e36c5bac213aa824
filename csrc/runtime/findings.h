// What would go wrong on a card, collected by the program's source line.
#pragma once

#include <cstdint>
#include <string_view>

namespace hostnpu::runtime {

// The numbers are those of hostnpuFindingKind.
enum class FindingKind : uint8_t { Chip, Race, Fallback, Precision, Untested };

// False under HOSTNPU_CHECK=0. Ask before building a message.
bool findings_enabled();

// Records a finding at the caller's source line, merging it with an equal one there, and returns
// whether it was the first. A first one of kind Chip or Race is also given as a warning.
bool report_finding(FindingKind kind, std::string_view message);

}  // namespace hostnpu::runtime
