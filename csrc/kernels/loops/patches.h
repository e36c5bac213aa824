// The patch matrix of a convolution, which is only ever built a block at a time. It has a row for
// each channel and kernel position, and a column for each image and output position.
#pragma once

#include "kernels/convolution.h"
#include "kernels/loops/matrix.h"

namespace hostnpu::kernels {

// The elements after each row of a block that gather_patches may overwrite.
inline constexpr int64_t kPatchSlack = 16;

// Fills the block at (row, column) from the images, whose dtype it has, with zeros for the padding.
void gather_patches(const Convolution& problem, const Matrix& block, int64_t row, int64_t column);

// Adds each entry of a FLOAT block to the place that it stands for in the images.
void scatter_patches(const Convolution& problem, const Matrix& block, int64_t row, int64_t column);

}  // namespace hostnpu::kernels
