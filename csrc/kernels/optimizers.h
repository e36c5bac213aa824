#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

struct AdamWSettings {
  double beta1_power;  // beta1 to the number of this step, counted from 1.
  double beta2_power;
  double lr;
  double weight_decay;
  double beta1;
  double beta2;
  double eps;
  bool maximize;
};

// All views are contiguous, and have one dtype and shape.
struct AdamW {
  View weight;
  View mean;
  View square;
  View max_square;  // Optional.
  View grad;
  AdamWSettings settings;
};

inline constinit Kernel<void(const AdamW&)> adamw{"adamw"};

}  // namespace hostnpu::kernels
