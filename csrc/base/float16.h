// The two 16-bit floating types, as bit patterns. Narrowing rounds to nearest even, overflows to
// infinity and keeps NaN. Free of branches on data, so that loops over these vectorise.
#pragma once

#include <bit>
#include <cstdint>

namespace hostnpu {

constexpr float bfloat16_to_float(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

constexpr uint16_t float_to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  return static_cast<uint16_t>((value != value ? 0x7FC00000 : rounded) >> 16);
}

constexpr float float16_to_float(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFF;
  const uint32_t normal = (magnitude << 13) + (112U << 23);  // The biases differ by 112.
  const uint32_t special = normal + (112U << 23);
  const auto subnormal =
      std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t result = magnitude >= 0x7C00 ? special : magnitude >= 0x400 ? normal : subnormal;
  return std::bit_cast<float>(result | (uint32_t{bits} & 0x8000) << 16);
}

constexpr uint16_t float_to_float16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFF;
  const uint32_t normal = (magnitude - (112U << 23) + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
  // Floats in [0.5, 1) are 2^-24 apart, as float16 subnormals are, so the addition rounds for us.
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - (126U << 23);
  const uint32_t result = magnitude > 0x7F800000    ? 0x7E00
                          : magnitude >= 143U << 23 ? 0x7C00
                          : magnitude >= 113U << 23 ? normal
                                                    : subnormal;
  return static_cast<uint16_t>(result | (bits >> 16 & 0x8000));
}

}  // namespace hostnpu
