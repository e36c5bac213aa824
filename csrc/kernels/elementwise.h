// Kernels that make each element of the output from the matching elements of the inputs.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

inline constexpr int kMaxInputs = 4;

// A formula on one type, over contiguous elements. `out` may be exactly an input.
struct Loop {
  // Where bit i of `repeated` is set, inputs[i] is one float, which stands for every element.
  void (*run)(void* out, const void* const* inputs, int64_t count, uint32_t repeated) = nullptr;
  DType result = DType::Undefined;
  std::array<DType, kMaxInputs> inputs{};
  int cost = 1;  // Per element, in simple operations: decides when threads pay.
  // Above 1, a power of two that must divide `count`. Only such loops take repeated inputs.
  int block = 1;
};

// The loops of one formula, indexed by type. A half type that has none uses that of its compute
// type. Found by its name: see loops/formula.h.
using Formula = std::array<Loop, kDTypeSlots>;

struct MapInput {
  View view;  // Broadcasts to the output's shape.
  // One element that goes straight to the compute type. A tensor is first rounded to `common`.
  bool unrounded = false;
};

// out = formula(inputs), as if the inputs were cast to `common` and the result from it.
inline constinit Kernel<void(const Formula& formula, DType common, const View& out,
                             std::span<const MapInput> inputs)>
    map{"map"};

// Broadcasts `source` into `out`, converting by Cast's rules.
inline constinit Kernel<void(const View& out, const View& source)> copy{"copy"};

}  // namespace hostnpu::kernels
