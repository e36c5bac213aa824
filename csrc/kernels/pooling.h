// Max pooling over contiguous [planes, height, width] tensors. An index is an int32 position within
// a plane of the input, or -1 for a window that lies wholly in the padding.
#pragma once

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"
#include "kernels/window.h"

namespace hostnpu::kernels {

struct Windows {
  WindowAxis rows;
  WindowAxis columns;
};

// `indices` may be absent.
inline constinit Kernel<void(const View& out, const View& indices, const View& input,
                             const Windows& windows)>
    max_pool{"max_pool"};

// `grad_input` is float32. An index out of range is a fault.
inline constinit Kernel<void(const View& grad_input, const View& grad_output, const View& indices)>
    max_pool_backward{"max_pool_backward"};

// A mask is [planes, taps, bytes], where a window's byte is 1 for the tap that won and else 0.
inline constinit Kernel<void(const View& mask, const View& indices, const Windows& windows)>
    indices_to_mask{"indices_to_mask"};
inline constinit Kernel<void(const View& indices, const View& mask, const Windows& windows)>
    mask_to_indices{"mask_to_indices"};

}  // namespace hostnpu::kernels
