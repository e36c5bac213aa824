// The kinds of findings, and the excuses that users give for some.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace hostnpu::runtime {

// The numbers are those of hostnpuFindingKind.
enum class FindingKind : uint8_t { Chip, Race, Fallback, Precision, Untested, Slow, Assumed };

inline constexpr std::array<std::string_view, 7> kFindingKinds{
    "chip", "race", "fallback", "precision", "untested", "slow", "assumed"};

// Covers the findings of a kind that have `text` in their place or their message. A text of
// the form package=NAME or place=PATH is about the place alone, and matches whole names only.
struct Excuse {
  FindingKind kind;
  std::string text;

  bool operator==(const Excuse&) const = default;
};

}  // namespace hostnpu::runtime
