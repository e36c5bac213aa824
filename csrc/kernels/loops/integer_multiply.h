// The single-threaded product of two matrices of codes, on the CPU's instruction for bytes (VNNI).
#pragma once

#include "kernels/loops/codes.h"

namespace hostnpu::kernels {

// totals += x @ weight, where `totals` is contiguous and at most kTileColumns wide. Without the
// instruction, it does nothing and returns false.
bool add_byte_products(int32_t* totals, const CodeMatrix& x, const CodeMatrix& weight);

}  // namespace hostnpu::kernels
