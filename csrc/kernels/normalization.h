// Normalisation by the mean and variance of groups of elements, in float32. Inputs, results and
// their gradients are contiguous and of any of the three floating types. Every other tensor is
// contiguous float32, and may be absent unless a comment says otherwise.
#pragma once

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// Each row of [rows, length] is a group, and each column has a weight and a bias.
struct LayerNorm {
  View input;
  View weight;
  View bias;
  View out;
  View mean;
  View rstd;
  double eps;
  bool centred;  // If not, the mean counts as 0, which makes it RMS normalisation.
};

struct LayerNormBackward {
  View grad_output;
  View input;
  View mean;  // Absent for RMS normalisation.
  View rstd;  // Required.
  View weight;
  View grad_input;
  // Both [parts, length] or both absent: the gradients that each `part_rows` rows contribute.
  View weight_parts;
  View bias_parts;
  int64_t part_rows;
};

// Each channel of [batch, channels, length] is a group, with a weight and a bias.
struct BatchNorm {
  View input;
  View weight;
  View bias;
  View running_mean;  // These two are updated in training, and otherwise required.
  View running_var;
  View out;
  View mean;  // These two receive the statistics that were used.
  View rstd;
  bool training;
  double momentum;
  double eps;
};

struct BatchNormBackward {
  View grad_output;
  View input;
  View weight;
  View mean;    // Required.
  View spread;  // Required: the saved rstd in training, and otherwise the running variance.
  View grad_input;
  View grad_weight;
  View grad_bias;
  bool training;
  double eps;
};

inline constinit Kernel<void(const LayerNorm&)> layer_norm{"layer_norm"};
// On [samples, groups, channels, plane], with a weight and a bias for each channel of each group.
inline constinit Kernel<void(const LayerNorm&)> group_norm{"group_norm"};
inline constinit Kernel<void(const LayerNormBackward&)> layer_norm_backward{"layer_norm_backward"};
inline constinit Kernel<void(const BatchNorm&)> batch_norm{"batch_norm"};
inline constinit Kernel<void(const BatchNormBackward&)> batch_norm_backward{"batch_norm_backward"};

}  // namespace hostnpu::kernels
