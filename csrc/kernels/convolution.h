// The patch matrix, which turns a convolution into a matrix product.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// One spatial axis. Output position o reads input positions o * stride - padding + k * dilation.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
};

// A line is the output positions along the last axis, for one image, depth and height. The patch
// matrix has a row for each channel and kernel position, and the columns of some whole lines.
struct Patches {
  std::array<WindowAxis, 3> axes;
  View images;  // Contiguous: [image, channel, positions...].
  View matrix;  // Contiguous, in the dtype of the images.
  int64_t first_line;
  int64_t lines;
};

// Fills the matrix from the images, with zeros for the padding.
inline constinit Kernel<void(const Patches&)> gather_patches{"gather_patches"};

// Adds each entry of the matrix to the place that it stands for in the images. FLOAT only.
inline constinit Kernel<void(const Patches&)> scatter_patches{"scatter_patches"};

}  // namespace hostnpu::kernels
