// Checks the arguments of a convolution, and works out its geometry.
#pragma once

#include <span>

#include "kernels/convolution.h"
#include "ops/tensor.h"

namespace hostnpu::ops {

struct ConvolutionOptions {
  std::span<const int64_t> stride;
  std::span<const int64_t> padding;
  std::span<const int64_t> dilation;
  bool transposed;
  std::span<const int64_t> output_padding;
  int64_t groups;
};

struct ConvolutionShape {
  // Of the plain convolution: a transposed one maps its outputs back to its inputs.
  std::array<kernels::WindowAxis, 3> axes;
  int64_t groups;
  Dims result;
};

ConvolutionShape convolution_shape(const Tensor& input, const Tensor& weight,
                                   const ConvolutionOptions& options);

}  // namespace hostnpu::ops
