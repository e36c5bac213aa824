#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// All views are contiguous, and have one dtype and shape.
struct AdamW {
  View weight;
  View mean;
  View square;
  View max_square;  // Optional.
  View grad;
  double step;
  double lr;
  double beta1;
  double beta2;
  double weight_decay;
  double eps;
  bool maximize;
};

inline constinit Kernel<void(const AdamW&)> adamw{"adamw"};

}  // namespace hostnpu::kernels
