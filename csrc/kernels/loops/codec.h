// The storage-only floating types, each as a pair of loops to and from a type with arithmetic.
#pragma once

#include "kernels/loops/convert.h"

namespace hostnpu::kernels {

struct Codec {
  DType wide;  // Holds every value exactly.
  Convert decode;
  Convert encode;
};

// Null for a type that is not stored in a code. A 4-bit code has a byte to itself here.
const Codec* codec_of(DType dtype);

}  // namespace hostnpu::kernels
