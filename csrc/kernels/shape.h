// Kernels whose result depends on each element's position. All views are contiguous.
#pragma once

#include "base/scalar.h"
#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

enum class Triangle : uint8_t { Upper, Lower };

// Copies one side of each matrix, with the diagonal, and zeroes the other. `out` may be `self`.
inline constinit Kernel<void(const View& out, const View& self, int64_t diagonal, Triangle kept)>
    keep_triangle{"keep_triangle"};

// out[i] = start + i * step, in int64 for an integer dtype and otherwise in double.
inline constinit Kernel<void(const View& out, const Scalar& start, const Scalar& step)> count_from{
    "count_from"};

}  // namespace hostnpu::kernels
