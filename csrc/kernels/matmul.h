// Matrix products. Operands may be any mix of FLOAT, FLOAT16 and BF16; sums are kept in FLOAT.
#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// out = alpha * a @ b + beta * addend over the last two axes. All have the same leading axes.
struct Matmul {
  View out;
  View a;
  View b;
  View addend{};  // Optional. Shaped like `out`, which it may be.
  float alpha = 1;
  float beta = 1;
};

inline constinit Kernel<void(const Matmul&)> matmul{"matmul"};

}  // namespace hostnpu::kernels
