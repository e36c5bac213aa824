// std::pow for floats, with no branch or table, so that a loop over it vectorises. It works in
// double to about 1e-10, so nearly every result is the nearest float.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace hostnpu::kernels {

// The coefficients start at the highest power.
template <class... Rest>
double polynomial(double x, double highest, Rest... rest) {
  double sum = highest;
  ((sum = sum * x + rest), ...);
  return sum;
}

// x = 2^exponent * m, with m within a factor of sqrt(2) of 1, and log(m) = 2 * atanh(s).
inline double log2_of_magnitude(float x) {
  constexpr int32_t kRootOfHalf = 0x3F3504F3;
  const bool tiny = x < 0x1p-126F;
  const auto bits = std::bit_cast<int32_t>(x * (tiny ? 0x1p24F : 1));
  const int32_t shift = (bits - kRootOfHalf) >> 23;
  const double m = std::bit_cast<float>(bits - (shift << 23));
  const float finite = static_cast<float>(shift) - (tiny ? 24.0F : 0.0F);
  const float nonzero = x < INFINITY ? finite : x;
  const float exponent = x == 0 ? -INFINITY : nonzero;
  const double s = (m - 1) / (m + 1);
  const double series = polynomial(s * s, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1.);
  return exponent + 2 * std::numbers::log2e * s * series;
}

inline float exp2_to_float(double power) {
  constexpr double kPastFloats = 200;
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
  const double capped = power > kPastFloats ? kPastFloats : power;
  const double bounded = capped < -kPastFloats ? -kPastFloats : capped;
  const double shifted = bounded + kRounder;
  const double rest = (bounded - (shifted - kRounder)) * std::numbers::ln2;
  const double series = polynomial(rest, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720, 1. / 120,
                                   1. / 24, 1. / 6, 1. / 2, 1., 1.);
  const auto scale = std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
  return static_cast<float>(series * scale);
}

// Zero for a whole or infinite `magnitude`.
inline float distance_to_whole(float magnitude) {
  const float small = magnitude > 0x1p23F ? 0 : magnitude;
  return std::abs(small + 0x1p23F - 0x1p23F - small);
}

inline float power(float x, float y) {
  const float size = std::abs(x);
  const float ordinary = exp2_to_float(y * log2_of_magnitude(size));
  const float magnitude = ((y == 0) | (size == 1)) ? 1 : ordinary;
  const float if_whole =
      distance_to_whole(std::abs(y) / 2) != 0 ? std::copysign(magnitude, x) : magnitude;
  const float if_fraction = ((x < 0) & (size < INFINITY)) ? NAN : magnitude;
  return distance_to_whole(std::abs(y)) == 0 ? if_whole : if_fraction;
}

inline double power(double x, double y) { return std::pow(x, y); }

}  // namespace hostnpu::kernels
