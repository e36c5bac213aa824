// Low-precision codes of floating values, and the tensors that carry them.
#pragma once

#include "kernels/cast.h"
#include "ops/plan.h"

namespace hostnpu::ops {

kernels::Nibbles nibbles(const Memory& memory, const Tensor& tensor);

// PyTorch has no 4-bit tensors, so it passes wider ones. This is such a carrier as `packed`
// elements, along its contiguous axis. Any other tensor is returned as it is.
Tensor unpacked(const Tensor& carrier, DType packed);

// The largest finite value.
float largest_code(DType dtype);

// Rounds and clamps `values`, contiguous FLOAT scratch, which it changes, into `out`.
void store_codes(Plan& plan, const Tensor& out, const Tensor& values);

// Gives each row of `values` the scale that takes its largest magnitude to the largest code.
void quantize_rows(Plan& plan, const Tensor& out, const Tensor& scale, const Tensor& values,
                   double min_scale = 0);

// A parameter with one value, or one for each column, as a contiguous vector of them all.
Tensor for_each_column(Plan& plan, const Tensor& given, int64_t columns, DType dtype);

}  // namespace hostnpu::ops
