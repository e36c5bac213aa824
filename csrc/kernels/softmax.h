// Softmax and its logarithm along the last axis of contiguous tensors of one shape, which is not
// empty. Each tensor is float32 or a half type.
#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

inline constinit Kernel<void(const View& out, const View& input, bool logarithmic)> softmax{
    "softmax"};

inline constinit Kernel<void(const View& grad_input, const View& grad_output, const View& output,
                             bool logarithmic)>
    softmax_backward{"softmax_backward"};

}  // namespace hostnpu::kernels
