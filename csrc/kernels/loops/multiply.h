// The single-threaded product of two matrices.
#pragma once

#include "kernels/loops/matrix.h"
#include "kernels/loops/packet.h"

namespace hostnpu::kernels {

// The columns that the innermost loop computes at once. With 32 registers there is room for more.
#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int kPanelPackets = 4;
#else
inline constexpr int kPanelPackets = 2;
#endif
inline constexpr int64_t kPanel = kPanelPackets * kLanes;

// With at most this many rows in `a`, packing `b` would cost more than the product.
inline constexpr int64_t kThinRows = 4;

// out = a @ b, or with `accumulate`, out += a @ b. `out` has float rows. How the columns of a
// product are shared among calls does not change any element's value.
void multiply(const Matrix& out, const Matrix& a, const Matrix& b, bool accumulate);

}  // namespace hostnpu::kernels
