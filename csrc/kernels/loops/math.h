// Transcendental functions on a Packet, with the CPU's results for NaN and the infinities.
#pragma once

#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/loops/packet.h"

namespace hostnpu::kernels {

inline Packet abs(Packet x) { return Eigen::internal::pabs(x); }
inline Packet sin(Packet x) { return Eigen::internal::psin(x); }
inline Packet cos(Packet x) { return Eigen::internal::pcos(x); }

// An even number of coefficients, from the highest power. Taking them in pairs halves the chain of
// steps that wait for each other.
template <class... Terms>
Packet polynomial(Packet x, Terms... given) {
  static_assert(sizeof...(given) % 2 == 0);
  const Packet terms[] = {splat(given)...};
  Packet sum = multiply_add(terms[0], x, terms[1]);
  for (size_t i = 2; i < sizeof...(given); i += 2) {
    sum = multiply_add(sum, x * x, multiply_add(terms[i], x, terms[i + 1]));
  }
  return sum;
}

// log(2) in two parts. The first is short, so its product with an exponent is exact.
inline constexpr float kLn2High = 355.0F / 512;
inline constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

// x = 2^n * (1 + f), with 1 + f within a factor of sqrt(2) of 1, and log(1 + f) = 2 * atanh(s).
inline Packet log(Packet x) {
  using Integers = decltype(x < x);
  constexpr int32_t kRootOfHalf = 0x3F3504F3;
  const Integers tiny = x < 0x1p-126F;
  const auto bits = std::bit_cast<Integers>(tiny ? x * 0x1p24F : x);
  const Integers shift = (bits - kRootOfHalf) >> 23;
  const Packet n = __builtin_convertvector(tiny ? shift - 24 : shift, Packet);
  const Packet f = std::bit_cast<Packet>(bits - (shift << 23)) - 1.0F;
  const Packet s = f / (2.0F + f);
  const Packet rest = s * s * polynomial(s * s, 2.F / 9, 2.F / 7, 2.F / 5, 2.F / 3);
  const Packet small = multiply_add(s, rest - f, n * kLn2Low) + f;
  const Packet result = x < INFINITY ? multiply_add(n, splat(kLn2High), small) : x;
  return x > 0.0F ? result : x == 0.0F ? splat(-INFINITY) : splat(NAN);
}

// exp(x) - 1 for an x within log(2) / 2 of 0.
inline Packet expm1_near_zero(Packet x) {
  const Packet series = polynomial(x, 1.F / 5040, 1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 1.F / 2);
  return multiply_add(series, x * x, x);
}

inline constexpr float kRounder =
    0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.

// x * 2^n, given n + kRounder, for a result that is a normal float.
inline Packet times_power_of_two(Packet x, Packet shifted) {
  return std::bit_cast<Packet>(std::bit_cast<Words>(x) + (std::bit_cast<Words>(shifted) << 23));
}

// For an x whose result is a normal float. A rounder of kRounder + k multiplies the result by 2^k.
inline Packet exp_in_range(Packet x, Packet rounder = splat(kRounder)) {
  const Packet shifted = multiply_add(x, splat(std::numbers::log2e_v<float>), rounder);
  const Packet n = shifted - rounder;
  const Packet rest = multiply_add(n, splat(-kLn2Low), multiply_add(n, splat(-kLn2High), x));
  return times_power_of_two(1.0F + expm1_near_zero(rest), shifted);
}

inline constexpr float kExpVanishes = -87.3F;
inline constexpr float kExpOverflows = 88.72284F;

// Results below the smallest normal float are exactly 0, which masking by -inf relies on.
inline Packet exp(Packet x) {
  const Packet result = x < kExpOverflows ? exp_in_range(x) : x + INFINITY;
  return x < kExpVanishes ? splat(0) : result;
}

// Eigen's exp is not used: on some ISAs it overflows early, and never falls below 3e-39.
inline Packet exp_with_subnormals(Packet x) {
  constexpr float kRoundsToZero = -104.0F;
  const auto tiny = x < kExpVanishes;
  const Packet raised = exp_in_range(x, tiny ? splat(kRounder + 64) : splat(kRounder));
  const Packet result =
      (x < kRoundsToZero ? splat(0) : raised) * (tiny ? splat(0x1p-64F) : splat(1));
  return x < kExpOverflows ? result : x + INFINITY;
}

inline Packet sigmoid(Packet x) { return 1.0F / (1.0F + exp(-x)); }

// Eigen's clamps its argument, and stops just short of 1.
inline Packet tanh(Packet x) {
  const Packet result = Eigen::internal::ptanh(x);
  return x > 9.0F ? splat(1) : x < -9.0F ? splat(-1) : x == x ? result : x;
}

// The standard normal distribution function, given exp(-x^2 / 2). Its tail is that times a
// polynomial in t, fitted by least squares to a relative error below 1e-6 up to |x| = 13.
inline Packet normal_cdf(Packet x, Packet gaussian) {
  const Packet t = 1.0F / multiply_add(abs(x), splat(0.25F), splat(1));
  const Packet series = polynomial(t, -0.0305597018F, 0.0489123911F, 0.0714671612F, 0.0135272648F,
                                   0.111990243F, 0.0837172717F, 0.101311564F, 0.0996331349F);
  const Packet tail = series * (t * gaussian);
  return x < 0.0F ? tail : 1.0F - tail;
}

template <class Function, class... Inputs>
void transform(float* out, int64_t count, const Function& function, const Inputs*... inputs) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(out + i, function(load(inputs + i)...));
  if (i < count) store_part(out + i, function(load_part(inputs + i, count - i)...), count - i);
}

}  // namespace hostnpu::kernels
