// The bytes that a strided operand touches.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/limits.h"
#include "runtime/operand.h"

namespace hostnpu::runtime {

// `run` bytes at `begin` plus any sum of steps along the axes. For an operand with more than
// kMaxStridedAxes axes that leave gaps, this is a part of its bytes, and never more than them.
struct Footprint {
  struct Axis {
    uint64_t stride = 0;  // In bytes.
    uint64_t steps = 0;   // One less than the size.

    bool operator==(const Axis&) const = default;
  };

  uintptr_t begin = 0;
  uintptr_t end = 0;
  uint64_t run = 0;
  std::array<Axis, kMaxStridedAxes> axes{};  // Used ones first.

  bool operator==(const Footprint&) const = default;

  bool spans_meet(const Footprint& other) const { return begin < other.end && other.begin < end; }

  static Footprint of_range(uintptr_t begin, uint64_t bytes) {
    return {begin, begin + bytes, bytes};
  }
  // The operand is not empty.
  static Footprint of(const Operand& operand);
};

// True only if they share a byte. False also if kMaxOverlapSteps did not settle it.
bool overlap(const Footprint& a, const Footprint& b);

// False only if they share no byte. Neither is empty.
bool may_overlap(const Operand& a, const Operand& b);

}  // namespace hostnpu::runtime
