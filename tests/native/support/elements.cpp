#include "support/elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace hostnpu::test {
namespace {

struct Fields {
  int mantissa_bits;
  int bias;
  uint32_t largest;  // The code of the largest finite value.
  bool has_infinity;
};

Fields fields_of(DType dtype) {
  switch (dtype) {
    case DType::Float16:
      return {10, 15, 0x7BFF, true};
    case DType::BFloat16:
      return {7, 127, 0x7F7F, true};
    case DType::Float8E5M2:
      return {2, 15, 0x7B, true};
    case DType::Float8E4M3FN:
      return {3, 7, 0x7E, false};
    case DType::Float4E2M1:
      return {1, 1, 7, false};
    default:
      return {2, 1, 7, false};
  }
}

// A prefix says how the other bits are shared between the exponent and the mantissa.
double hifloat8_magnitude(uint32_t code) {
  if (code == 0x6F) return HUGE_VAL;
  if (code < 8) return code == 0 ? 0 : std::ldexp(1, static_cast<int>(code) - 23);
  const int width = code >= 0x20 ? static_cast<int>(code >> 5) + 1 : code >= 0x10 ? 1 : 0;
  const int mantissa_bits = std::min(5 - width, 3);
  const double significand = 1 + std::ldexp(code % (1 << mantissa_bits), -mantissa_bits);
  if (width == 0) return significand;
  const uint32_t field = (code >> mantissa_bits) % (1 << width);
  const uint32_t top = 1 << (width - 1);
  const int exponent = static_cast<int>(top + (field % top));
  return std::ldexp(significand, field >= top ? -exponent : exponent);
}

uint32_t encode_hifloat8(double value) {
  const auto rank = [&](uint32_t code) {
    const double magnitude = hifloat8_magnitude(code);
    return std::pair(std::abs(magnitude - std::abs(value)), -magnitude);
  };
  uint32_t best = 0;
  for (uint32_t code = 1; code < 0x80; ++code) best = rank(code) < rank(best) ? code : best;
  return value < 0 && best != 0 ? best | 0x80 : best;
}

DType real_part(DType dtype) {
  if (dtype == DType::Complex32) return DType::Float16;
  if (dtype == DType::Complex64) return DType::Float;
  return dtype == DType::Complex128 ? DType::Double : dtype;
}

}  // namespace

double decode(DType dtype, uint32_t code) {
  const uint32_t sign_bit = 1 << (bits_of(dtype) - 1);
  const double sign = code >= sign_bit ? -1 : 1;
  const uint32_t rest = code % sign_bit;
  if (dtype == DType::HiFloat8) return code == 0x80 ? NAN : sign * hifloat8_magnitude(rest);
  const auto [mantissa_bits, bias, largest, has_infinity] = fields_of(dtype);
  if (rest > largest) return has_infinity && rest == largest + 1 ? sign * HUGE_VAL : NAN;
  const int exponent = static_cast<int>(rest >> mantissa_bits);
  const double fraction = std::ldexp(rest % (1 << mantissa_bits), -mantissa_bits);
  return sign * std::ldexp(exponent == 0 ? fraction : 1 + fraction, std::max(exponent, 1) - bias);
}

uint32_t encode(DType dtype, double value) {
  if (dtype == DType::HiFloat8) return encode_hifloat8(value);
  const double magnitude = std::abs(value);
  uint32_t below = 0;
  uint32_t above = fields_of(dtype).largest;
  while (above - below > 1) {
    const uint32_t middle = (below + above) / 2;
    (decode(dtype, middle) <= magnitude ? below : above) = middle;
  }
  const double midpoint = (decode(dtype, below) + decode(dtype, above)) / 2;
  const bool down = magnitude < midpoint || (magnitude == midpoint && below % 2 == 0);
  return (down ? below : above) | (std::signbit(value) ? 1 << (bits_of(dtype) - 1) : 0);
}

double read_element(std::span<const std::byte> bytes, DType dtype, int64_t index) {
  const int64_t first_bit = index * bits_of(dtype);
  dtype = real_part(dtype);
  const int spare = 64 - bits_of(dtype);
  uint64_t code = 0;
  std::memcpy(&code, &bytes[first_bit / 8], size_of(dtype));
  code = code >> first_bit % 8 << spare >> spare;
  if (dtype == DType::Double) return std::bit_cast<double>(code);
  if (dtype == DType::Float) return std::bit_cast<float>(static_cast<uint32_t>(code));
  if (category_of(dtype) == Category::Floating) return decode(dtype, code);
  if ((dtypes::kBool | dtypes::kUInt8 | dtypes::kWide).contains(dtype)) {
    return static_cast<double>(code);
  }
  return static_cast<double>(static_cast<int64_t>(code << spare) >> spare);
}

void write_element(std::span<std::byte> bytes, DType dtype, int64_t index, double value) {
  const DType real = real_part(dtype);
  std::array<uint64_t, 2> code{};
  if (real == DType::Double) {
    code[0] = std::bit_cast<uint64_t>(value);
  } else if (real == DType::Float) {
    code[0] = std::bit_cast<uint32_t>(static_cast<float>(value));
  } else if (category_of(real) == Category::Floating) {
    code[0] = encode(real, value);
  } else {
    code[0] = real == DType::Bool ? int64_t{value != 0} : static_cast<int64_t>(value);
  }
  std::byte& first = bytes[index * bits_of(dtype) / 8];
  if (bits_of(dtype) == 4) {
    const int shift = index % 2 == 0 ? 0 : 4;
    first = (first & ~(std::byte{0xF} << shift)) | static_cast<std::byte>(code[0] % 16) << shift;
  } else {
    std::memcpy(&first, code.data(), size_of(dtype));
  }
}

}  // namespace hostnpu::test
