// The layout label that a tensor carries.
#pragma once

#include <iosfwd>

namespace hostnpu {

// The numbers are those of aclFormat. Its other values are tiled layouts, which no operator takes.
enum class Format : int {
  NCHW = 0,
  NHWC = 1,
  ND = 2,
  HWCN = 16,
  NDHWC = 27,
  NCDHW = 30,
  NC = 35,
  NCL = 47,
};

// Whether the label is one of the above, all of which describe plain strided memory.
bool is_plain(Format format);

std::ostream& operator<<(std::ostream& stream, Format format);

}  // namespace hostnpu
