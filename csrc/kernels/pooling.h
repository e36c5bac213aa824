// Max pooling over contiguous [planes, height, width] tensors. An index is an int32 position within
// a plane of the input, or -1 for a window that lies wholly in the padding.
#pragma once

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// How the windows lie along one axis.
struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t taps;
  int64_t stride;
  int64_t padding;
  int64_t dilation;

  // Outside [0, input), that is in the padding.
  int64_t position(int64_t window, int64_t tap) const {
    return window * stride - padding + tap * dilation;
  }

  // The first tap of the window that is at or past `limit`, or `taps` if none is.
  int64_t first_tap_from(int64_t window, int64_t limit) const {
    if (position(window, 0) >= limit) return 0;
    if (position(window, taps - 1) < limit) return taps;
    return (limit - position(window, 0) + dilation - 1) / dilation;
  }
};

struct Windows {
  WindowAxis rows;
  WindowAxis columns;
};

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
