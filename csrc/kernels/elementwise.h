// Kernels that make each element of the output from the matching elements of the inputs.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

inline constexpr int kMaxInputs = 4;

// A formula on one compute type, over contiguous elements. `out` may be exactly an input.
struct Loop {
  void (*run)(void* out, const void* const* inputs, int64_t count) = nullptr;
  DType result = DType::Undefined;
  std::array<DType, kMaxInputs> inputs{};
  int cost = 1;  // Per element, in simple operations: decides when threads pay.
};

// The loops of one formula, indexed by compute type. Found by its name: see loops/formula.h.
using Formula = std::array<Loop, kDTypeSlots>;

struct MapInput {
  View view;  // Broadcasts to the output's shape.
  // Goes straight to the compute type, where a tensor is first rounded to the common dtype.
  bool unrounded = false;
};

// out = formula(inputs), as if the inputs were cast to `common` and the result from it.
inline constinit Kernel<void(const Formula& formula, DType common, const View& out,
                             std::span<const MapInput> inputs)>
    map{"map"};

// Broadcasts `source` into `out`, converting by Cast's rules.
inline constinit Kernel<void(const View& out, const View& source)> copy{"copy"};

}  // namespace hostnpu::kernels
