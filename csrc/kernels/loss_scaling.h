#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// Multiplies a contiguous tensor by `factor`, and tells whether it held inf or NaN before.
inline constinit Kernel<bool(const View& values, float factor)> unscale{"unscale"};

}  // namespace hostnpu::kernels
