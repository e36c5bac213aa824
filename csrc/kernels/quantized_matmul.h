// Products with matrices of INT8 or INT4 codes. They are widened a block at a time, on the core.
#pragma once

#include "kernels/cast.h"

namespace hostnpu::kernels {

// out = x @ ((weight + offset) * scale) + bias. All are matrices, and all but the weight floating.
struct WeightQuantizedMatmul {
  View out;
  View x;
  Nibbles weight;
  View scale;   // A row for each `group` rows of the weight.
  View offset;  // Optional, shaped like the scale.
  View bias;    // Optional, FLOAT, contiguous, one for each column.
  int64_t group;
};

// out = (x @ weight + integer_bias) * column_scale * row_scale + bias, with an exact product.
// An INT8 result is rounded and clamped. An INT32 one is the first bracket alone.
struct IntegerMatmul {
  View out;
  Nibbles x;
  Nibbles weight;
  View integer_bias;  // The rest are optional vectors. Those of the columns are contiguous.
  View column_scale;  // FLOAT from here on.
  View row_scale;
  View bias;
};

inline constinit Kernel<void(const WeightQuantizedMatmul&)> weight_quantized_matmul{
    "weight_quantized_matmul"};
inline constinit Kernel<void(const IntegerMatmul&)> integer_matmul{"integer_matmul"};

// `out` is a contiguous FLOAT matrix of the same shape.
inline constinit Kernel<void(const View& out, const Nibbles& codes)> widen_codes{"widen_codes"};

}  // namespace hostnpu::kernels
