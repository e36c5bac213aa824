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

bool is_plain(Format format) { return name_of(format) != nullptr; }

std::ostream& operator<<(std::ostream& stream, Format format) {
  if (is_plain(format)) return stream << name_of(format);
  return stream << "number " << static_cast<int>(format);
}

}  // namespace hostnpu
