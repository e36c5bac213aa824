// The 8- and 4-bit floating types, one code to a byte. Free of branches on data, so that loops over
// these vectorise. Magnitudes are signed because AVX2 and below compare no unsigned integers.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace hostnpu::kernels {

inline constexpr int32_t kFloatInfinity = 0x7F800000;
inline constexpr int32_t kFloatNan = 0x7FC00000;

// The bits of the float 2^exponent.
constexpr int32_t power_of_two(int exponent) { return (exponent + 127) << 23; }

// A type with sign, exponent and mantissa fields and with subnormals. Codes are those of
// magnitudes.
struct Minifloat {
  int bits;
  int mantissa_bits;
  int bias;
  int32_t largest;   // Above it come infinity, if there is one, and then NaN.
  int32_t overflow;  // For all that rounds past `largest`: infinity, or `largest` itself.
  int32_t nan;       // 0 if there is none: NaN then becomes +0.
};

inline constexpr Minifloat kE5M2{8, 2, 15, 0x7B, 0x7C, 0x7F};
inline constexpr Minifloat kE4M3FN{8, 3, 7, 0x7E, 0x7E, 0x7F};
inline constexpr Minifloat kE2M1{4, 1, 1, 7, 7, 0};
inline constexpr Minifloat kE1M2{4, 2, 1, 7, 7, 0};

template <Minifloat kType>
constexpr float minifloat_to_float(uint8_t code) {
  constexpr int32_t kSign = 1 << (kType.bits - 1);
  constexpr auto kSmallest =
      std::bit_cast<float>(power_of_two(1 - kType.bias - kType.mantissa_bits));
  const int32_t wide = code;
  const int32_t magnitude = wide & (kSign - 1);
  const int32_t normal = (magnitude << (23 - kType.mantissa_bits)) + power_of_two(-kType.bias);
  const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(magnitude) * kSmallest);
  int32_t result = magnitude < 1 << kType.mantissa_bits ? subnormal : normal;
  if constexpr (kType.overflow != kType.largest) {
    result = magnitude == kType.overflow ? kFloatInfinity : result;
  }
  if constexpr (kType.nan != 0) result = magnitude > kType.overflow ? kFloatNan : result;
  return std::bit_cast<float>(result | (wide & kSign) << (32 - kType.bits));
}

// To nearest, with ties to even.
template <Minifloat kType>
constexpr uint8_t float_to_minifloat(float value) {
  constexpr int kDropped = 23 - kType.mantissa_bits;
  // Floats of this size are as far apart as the subnormals are, so adding it rounds for us.
  constexpr int32_t kRounder = power_of_two(1 - kType.bias + kDropped);
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t magnitude = bits & 0x7FFFFFFF;
  const int32_t sign = bits >> (32 - kType.bits) & 1 << (kType.bits - 1);
  const int32_t below_half = (1 << (kDropped - 1)) - 1;
  const int32_t normal =
      (magnitude - power_of_two(-kType.bias) + below_half + (magnitude >> kDropped & 1)) >>
      kDropped;
  const int32_t subnormal =
      std::bit_cast<int32_t>(std::bit_cast<float>(magnitude) + std::bit_cast<float>(kRounder)) -
      kRounder;
  const int32_t code = magnitude < power_of_two(1 - kType.bias) ? subnormal : normal;
  const int32_t number = (code < kType.overflow ? code : kType.overflow) | sign;
  const int32_t nan = kType.nan == 0 ? 0 : kType.nan | sign;
  return static_cast<uint8_t>(magnitude > kFloatInfinity ? nan : number);
}

// HIFLOAT8 tapers: the further the exponent is from 0, the fewer bits the mantissa has. After the
// sign, a prefix gives the widths. `s` is the exponent's sign, and its leading 1 is implied.
//
//   11 s eee m    10 s ee mm    01 s e mmm    001 s mmm    0001 mmm    0000 xxx is 2^(xxx - 23)
inline constexpr int32_t kHiFloat8Infinity = 0x6F;
inline constexpr int32_t kHiFloat8Nan = 0x80;

constexpr float hifloat8_to_float(uint8_t code) {
  if (code == 0) return 0;
  if (code == kHiFloat8Nan) return std::numeric_limits<float>::quiet_NaN();
  const int32_t body = code & 0x7F;
  const int32_t sign = (code & 0x80) << 24;
  if (body == kHiFloat8Infinity) return std::bit_cast<float>(sign | kFloatInfinity);
  if (body < 8) return std::bit_cast<float>(sign | power_of_two(body - 23));
  const int mantissa_bits = body >= 0x60 ? 1 : body >= 0x40 ? 2 : 3;
  int exponent = 0;
  if (body >= 0x10) {
    const int width = body >= 0x20 ? 4 - mantissa_bits : 0;
    const int field = body >> mantissa_bits;
    exponent = (1 << width | (field & ((1 << width) - 1))) * ((field >> width & 1) != 0 ? -1 : 1);
  }
  const int32_t mantissa = (body & ((1 << mantissa_bits) - 1)) << (23 - mantissa_bits);
  return std::bit_cast<float>(sign | power_of_two(exponent) | mantissa);
}

// To nearest, with ties away from zero.
constexpr uint8_t float_to_hifloat8(float value) {
  const auto distance_of = [](int32_t exponent) { return exponent < 0 ? -exponent : exponent; };
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t magnitude = bits & 0x7FFFFFFF;
  // 49152, whose code is infinity's, and the least number that a code has.
  constexpr int32_t kHighest = power_of_two(15) | 1 << 22;
  constexpr int32_t kLowest = power_of_two(-22);
  const int32_t capped = magnitude < kHighest ? magnitude : kHighest;
  const int32_t held = capped > kLowest ? capped : kLowest;

  const int32_t before = distance_of((held >> 23) - 127);
  const int32_t half = (1 << 19) + (before > 3 ? 1 << 19 : 0) + (before > 7 ? 1 << 20 : 0) +
                       (before > 15 ? 1 << 21 : 0);
  const int32_t rounded = (held + half) & -2 * half;

  // Rounding may have carried into an exponent with other widths.
  const int32_t exponent = (rounded >> 23) - 127;
  const int32_t distance = distance_of(exponent);
  const int32_t fields = distance << 3 | (rounded >> 20 & 7);
  const int32_t negative = exponent >> 31;
  int32_t code = fields + 0x08 + (negative & 0x08);
  code = distance > 1 ? fields + 0x10 + (negative & 0x10) : code;
  code = distance > 3 ? (fields >> 1) + 0x30 + (negative & 0x10) : code;
  code = distance > 7 ? (fields >> 2) + 0x50 + (negative & 0x10) : code;
  code = distance > 15 ? exponent + 23 : code;
  code = magnitude < power_of_two(-23) ? 0 : code | (bits >> 24 & 0x80);
  return static_cast<uint8_t>(magnitude > kFloatInfinity ? kHiFloat8Nan : code);
}

}  // namespace hostnpu::kernels
