// What Cast needs beyond `copy`: the 4-bit types, and a look at the range of its input.
#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// Two elements to a byte, the earlier in the low half. The view's strides count elements.
struct Nibbles {
  View view;
  bool starts_high;  // Its first element is the high half of its first byte.
};

// `source` is contiguous and of the same shape. The other half of a shared byte is kept.
inline constinit Kernel<void(const Nibbles& out, const View& source)> pack_nibbles{"pack_nibbles"};

// Both are contiguous.
inline constinit Kernel<void(const View& out, const Nibbles& source)> unpack_nibbles{
    "unpack_nibbles"};

// Whether an element, or the real part of one, is below `lowest` or above `highest`. For INT32,
// INT64, FLOAT, DOUBLE and the complex types of those two.
inline constinit Kernel<bool(const View& view, double lowest, double highest)> any_outside{
    "any_outside"};

}  // namespace hostnpu::kernels
