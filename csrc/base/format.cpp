#include "base/format.h"

#include <ostream>

namespace hostnpu {
namespace {

const char* name_of(Format format) {
  switch (format) {
    case Format::NCHW:
      return "NCHW";
    case Format::NHWC:
      return "NHWC";
    case Format::ND:
      return "ND";
    case Format::HWCN:
      return "HWCN";
    case Format::NDHWC:
      return "NDHWC";
    case Format::FRACTAL_NZ:
      return "FRACTAL_NZ";
    case Format::NCDHW:
      return "NCDHW";
    case Format::NC:
      return "NC";
    case Format::NCL:
      return "NCL";
  }
  return nullptr;
}

}  // namespace

bool is_plain(Format format) { return name_of(format) != nullptr && format != Format::FRACTAL_NZ; }

std::ostream& operator<<(std::ostream& stream, Format format) {
  if (name_of(format) != nullptr) return stream << name_of(format);
  return stream << "number " << static_cast<int>(format);
}

}  // namespace hostnpu
