// The formulas that need transcendental functions, written on whole packets.
#include <numbers>

#include "kernels/loops/formula.h"
#include "kernels/loops/math.h"

namespace hostnpu::kernels {
namespace {

// exp(-x^2 / 2), as 2^n times a minimax polynomial in the rest, whose relative error is about 1e-7.
// A NaN gives 0: every use has x as a factor too.
Packet gaussian(Packet x) {
  const Packet square = x * x;
  const Packet scale = splat(-0.5F * std::numbers::log2e_v<float>);
  const Packet shifted = multiply_add(square, scale, splat(kRounder));
  const Packet rest = multiply_add(square, scale, kRounder - shifted);
  const Packet power = polynomial(rest, 0.00132647273F, 0.00967151299F, 0.0555073358F, 0.240222424F,
                                  0.693147004F, 1.0F);
  return square <= -2 * kExpVanishes ? times_power_of_two(power, shifted) : splat(0);
}

// The tanh form of GELU is x * sigmoid(kGeluScale * (x + kGeluCubic * x^3)).
constexpr float kGeluScale = 1.5957691216F;  // 2 * sqrt(2 / pi)
constexpr float kGeluCubic = 0.044715F;
Packet gelu_gate(Packet x) { return sigmoid(kGeluScale * x * (1.0F + kGeluCubic * x * x)); }

const Define kSin("sin", [](Packet x) { return sin(x); });
const Define kCos("cos", [](Packet x) { return cos(x); });
const Define kTanh("tanh", [](Packet x) { return tanh(x); });
const Define kLog("log", [](Packet x) { return log(x); });
const Define kExp("exp", [](Packet x) { return exp_with_subnormals(x); });
const Define kSigmoid("sigmoid", [](Packet x) { return sigmoid(x); });
const Define kSilu("silu", [](Packet x) { return x / (1.0F + exp(-x)); });
const Define kSwiGlu("swiglu", [](Packet a, Packet b) { return a / (1.0F + exp(-a)) * b; });
const Define kGelu("gelu", [](Packet x) { return x * normal_cdf(x, gaussian(x)); });
const Define kGeluTanh("gelu_tanh", [](Packet x) { return x * gelu_gate(x); });
const Define kGeGlu("geglu", [](Packet a, Packet b) { return a * normal_cdf(a, gaussian(a)) * b; });
const Define kGeGluTanh("geglu_tanh", [](Packet a, Packet b) { return a * gelu_gate(a) * b; });

Packet expm1(Packet x) { return abs(x) < 0.34F ? expm1_near_zero(x) : exp(x) - 1.0F; }

// Rounding makes log(1 + x) inexact near 0. This undoes that, as Kahan showed.
Packet log1p(Packet x) {
  const Packet u = 1.0F + x;
  return u == 1.0F ? x : x > 1.0F ? log(u) : log(u) * x / (u - 1.0F);
}

const Define kElu("elu", [](Packet x, Packet alpha, Packet scale, Packet input_scale) {
  return (x <= 0.0F ? alpha * expm1(input_scale * x) : x) * scale;
});
const Define kSoftplus("softplus", [](Packet x, Packet beta, Packet threshold) {
  return beta * x > threshold ? x : log1p(exp_with_subnormals(beta * x)) / beta;
});

constexpr float kFastGeluScale = 1.702F;
const Define kFastGelu("fast_gelu", [](Packet x) { return x * sigmoid(kFastGeluScale * x); });
const Define kClippedGate("clipped_gate", [](Packet x, Packet alpha, Packet limit) {
  const Packet clipped = x > limit ? limit : x;
  return clipped * sigmoid(alpha * clipped);
});

Packet silu_backward(Packet grad, Packet x) {
  const Packet gate = sigmoid(x);
  return grad * gate * (1.0F + x * (1.0F - gate));
}

Packet gelu_backward(Packet grad, Packet x) {
  constexpr float kDensityScale = 0.3989422804F;  // 1 / sqrt(2 * pi)
  const Packet bell = gaussian(x);
  return grad * (normal_cdf(x, bell) + x * kDensityScale * bell);
}

Packet gelu_tanh_backward(Packet grad, Packet x) {
  const Packet gate = gelu_gate(x);
  const Packet slope = kGeluScale * (1.0F + 3.0F * kGeluCubic * x * x);
  return grad * (gate + x * gate * (1.0F - gate) * slope);
}

template <Packet (*kGradient)(Packet, Packet)>
auto backward() {
  return [](Packet grad, Packet x) { return kGradient(grad, x); };
}

// Of activation(gate) * value, by the gate.
template <Packet (*kGradient)(Packet, Packet)>
auto gated_backward() {
  return [](Packet grad, Packet gate, Packet value) { return kGradient(grad * value, gate); };
}

const Define kSwiGluBackward("swiglu_backward", gated_backward<silu_backward>());
const Define kGeGluBackward("geglu_backward", gated_backward<gelu_backward>());
const Define kGeGluTanhBackward("geglu_tanh_backward", gated_backward<gelu_tanh_backward>());
const Define kSiluBackward("silu_backward", backward<silu_backward>());
const Define kFastGeluBackward("fast_gelu_backward", [](Packet grad, Packet x) {
  return silu_backward(grad, kFastGeluScale * x);
});
const Define kGeluBackward("gelu_backward", backward<gelu_backward>());
const Define kGeluTanhBackward("gelu_tanh_backward", backward<gelu_tanh_backward>());

}  // namespace
}  // namespace hostnpu::kernels
