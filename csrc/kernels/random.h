// Kernels that draw random numbers, and apply dropout masks. All views are contiguous.
#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// Names an endless sequence of numbers, which shares none with any other. Element i of an output
// is made from the i-th number.
struct Sequence {
  uint64_t seed;
  uint64_t offset;
};

inline constinit Kernel<void(const View& out, float mean, float deviation, Sequence sequence)>
    draw_normal{"draw_normal"};

// No value rounds up to `to`.
inline constinit Kernel<void(const View& out, double from, double to, Sequence sequence)>
    draw_uniform{"draw_uniform"};

// Each bit is 0 with probability `p`. The size of `mask` is a multiple of 8 bytes.
inline constinit Kernel<void(const View& mask, double p, Sequence sequence)> draw_mask{"draw_mask"};

// out = self * mask * scale. A UINT8 mask has a bit for each element, and a BOOL one a byte.
inline constinit Kernel<void(const View& out, const View& self, const View& mask, double scale)>
    apply_mask{"apply_mask"};

}  // namespace hostnpu::kernels
