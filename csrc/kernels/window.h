// How a window moves along one axis, in a convolution or in pooling.
#pragma once

#include <cstdint>

namespace hostnpu::kernels {

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;  // The size of the window.
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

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

}  // namespace hostnpu::kernels
