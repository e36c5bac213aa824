#include "base/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>

#include "base/float16.h"

namespace hostnpu {
namespace {

double largest_finite(DType dtype) {
  switch (dtype) {
    case DType::Float16:
    case DType::Complex32:
      return float16_to_float(0x7BFF);
    case DType::BFloat16:
      return bfloat16_to_float(0x7F7F);
    case DType::Float:
    case DType::Complex64:
      return std::numeric_limits<float>::max();
    default:
      return std::numeric_limits<double>::max();
  }
}

bool fits_integer(const Scalar& value, DType dtype) {
  const bool is_signed = !(dtypes::kUInt8 | dtypes::kWide).contains(dtype);
  // One past the largest value: a power of two, so exact as a double.
  const double limit = std::ldexp(1.0, bits_of(dtype) - (is_signed ? 1 : 0));
  const double real = value.real();
  if (value.category() > Category::Integer) return real >= (is_signed ? -limit : 0) && real < limit;
  if (bits_of(dtype) == 64) {
    return !is_signed || value.dtype() != DType::UInt64 || value.integer() >= 0;
  }
  // A negative integer wraps into an unsigned type, so that -1 means all bits set.
  return real < limit && (is_signed ? real >= -limit : real > -limit);
}

}  // namespace

Scalar::Scalar(const void* value, DType dtype) : dtype_(dtype) {
  std::memcpy(bytes_.data(), value, size_of(dtype));
}

template <class T>
T Scalar::read(int index) const {
  T value;
  std::memcpy(&value, data() + index * sizeof value, sizeof value);
  return value;
}

double Scalar::real() const {
  switch (dtype_) {
    case DType::Float16:
      return float16_to_float(read<uint16_t>());
    case DType::BFloat16:
      return bfloat16_to_float(read<uint16_t>());
    case DType::Float:
    case DType::Complex64:
      return read<float>();
    case DType::Double:
    case DType::Complex128:
      return read<double>();
    case DType::UInt64:
      return static_cast<double>(read<uint64_t>());
    default:
      return category() <= Category::Integer ? static_cast<double>(integer()) : NAN;
  }
}

double Scalar::imag() const {
  if (dtype_ == DType::Complex64) return read<float>(1);
  return dtype_ == DType::Complex128 ? read<double>(1) : 0;
}

int64_t Scalar::integer() const {
  switch (dtype_) {
    case DType::Bool:
      return read<uint8_t>() != 0 ? 1 : 0;
    case DType::Int8:
      return read<int8_t>();
    case DType::Int16:
      return read<int16_t>();
    case DType::Int32:
      return read<int32_t>();
    default:  // The bytes past the value are zero, which widens the unsigned types.
      return category() <= Category::Integer ? read<int64_t>() : static_cast<int64_t>(real());
  }
}

bool Scalar::fits(DType dtype) const {
  const Category target = category_of(dtype);
  if (target == Category::Bool) return true;
  if (target != Category::Complex && imag() != 0) return false;
  if (target == Category::Integer) return fits_integer(*this, dtype);
  const auto in_range = [&](double part) {
    return !std::isfinite(part) || std::abs(part) <= largest_finite(dtype);
  };
  return in_range(real()) && in_range(imag());
}

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar) {
  if (scalar.dtype() == DType::UInt64) return stream << static_cast<uint64_t>(scalar.integer());
  if (scalar.category() <= Category::Integer) return stream << scalar.integer();
  if (scalar.category() != Category::Complex) return stream << scalar.real();
  return stream << '(' << scalar.real() << ", " << scalar.imag() << ')';
}

}  // namespace hostnpu
