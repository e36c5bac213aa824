// Kernels that combine the elements along some axes. They take any strides and copy nothing.
#pragma once

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

enum class Reduction : uint8_t { Sum, Mean, Max, ArgMax, All, Any, Norm };

struct Reduce {
  Reduction reduction;
  DType dtype;  // What the elements count as. Halves compute in float32, and integers in int64.
  View input;
  View out;          // Of the input's rank, with size 1 on the reduced axes: one only for ArgMax.
  double order = 0;  // Of a Norm.
};

inline constinit Kernel<void(const Reduce&)> reduce{"reduce"};

// The running sum along `axis`, in the dtype of `out`, which may be exactly `input`.
inline constinit Kernel<void(const View& out, const View& input, int axis)> cumsum{"cumsum"};

}  // namespace hostnpu::kernels
