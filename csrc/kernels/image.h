// Kernels of the image operators.
#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// From contiguous UINT8 to contiguous FLOAT, or back. Back clamps and truncates, with NaN as 0.
// With `normalize`, FLOAT pixels run from 0 to 1.
inline constinit Kernel<void(const View& out, const View& source, bool normalize)> convert_pixels{
    "convert_pixels"};

}  // namespace hostnpu::kernels
