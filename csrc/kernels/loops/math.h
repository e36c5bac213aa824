// Transcendental functions on a Packet, with the CPU's results for NaN and the infinities.
#pragma once

#include "kernels/loops/packet.h"

namespace hostnpu::kernels {

inline Packet abs(Packet x) { return Eigen::internal::pabs(x); }
inline Packet sin(Packet x) { return Eigen::internal::psin(x); }
inline Packet cos(Packet x) { return Eigen::internal::pcos(x); }

// Eigen's takes a subnormal for the smallest normal, so those are scaled up by 2^24 first.
inline Packet log(Packet x) {
  const auto tiny = x < 0x1p-126F;
  return Eigen::internal::plog(tiny ? x * 0x1p24F : x) - (tiny ? splat(16.63553233F) : splat(0));
}

// Results below the smallest normal float are exactly 0, which masking by -inf relies on.
inline Packet exp(Packet x) {
  const auto vanishes = x < -87.3F;
  const Packet result = Eigen::internal::pexp(vanishes ? splat(0) : x);
  return vanishes ? splat(0) : x == x ? result : x;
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
  Packet series = splat(-0.0305597018F);
  for (const float term : {0.0489123911F, 0.0714671612F, 0.0135272648F, 0.111990243F, 0.0837172717F,
                           0.101311564F, 0.0996331349F}) {
    series = multiply_add(series, t, splat(term));
  }
  const Packet tail = series * t * gaussian;
  return x < 0.0F ? tail : 1.0F - tail;
}

template <class Function, class... Inputs>
void transform(float* out, int64_t count, const Function& function, const Inputs*... inputs) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(out + i, function(load(inputs + i)...));
  if (i < count) store_part(out + i, function(load_part(inputs + i, count - i)...), count - i);
}

}  // namespace hostnpu::kernels
