// Between bytes of sign bits, lowest first, and FLOAT or FLOAT16 elements. All are contiguous.
#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

using SignBitsKernel = Kernel<void(const View& out, const View& source)>;

// A set bit gives +1, and a clear one -1.
inline constinit SignBitsKernel unpack_signs{"unpack_signs"};

// A bit is clear for an element below zero, and past the last element.
inline constinit SignBitsKernel pack_signs{"pack_signs"};

}  // namespace hostnpu::kernels
