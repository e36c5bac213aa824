// The layout label that a tensor carries.
#pragma once

#include <iosfwd>

namespace hostnpu {

// The numbers are those of aclFormat. Its other values are tiled layouts too, which no operator
// takes. Memory is never really tiled: a tensor has plain bytes under every label.
enum class Format : int {
  NCHW = 0,
  NHWC = 1,
  ND = 2,
  HWCN = 16,
  NDHWC = 27,
  FRACTAL_NZ = 29,
  NCDHW = 30,
  NC = 35,
  NCL = 47,
};

// Whether the label describes plain strided memory on a card too.
bool is_plain(Format format);

std::ostream& operator<<(std::ostream& stream, Format format);

}  // namespace hostnpu
