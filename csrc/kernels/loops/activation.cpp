// The formulas that need transcendental functions, written on whole packets.
#include <numbers>

#include "kernels/loops/formula.h"
#include "kernels/loops/math.h"

namespace hostnpu::kernels {
namespace {

template <class Function>
Loop on_packets(Function /*function*/) {
  const auto run = [](void* out, const void* const* inputs, int64_t count) {
    const auto input = [&](int index) { return static_cast<const float*>(inputs[index]); };
    if constexpr (std::is_invocable_v<Function, Packet>) {
      transform(static_cast<float*>(out), count, Function{}, input(0));
    } else if constexpr (std::is_invocable_v<Function, Packet, Packet>) {
      transform(static_cast<float*>(out), count, Function{}, input(0), input(1));
    } else if constexpr (std::is_invocable_v<Function, Packet, Packet, Packet>) {
      transform(static_cast<float*>(out), count, Function{}, input(0), input(1), input(2));
    } else {
      transform(static_cast<float*>(out), count, Function{}, input(0), input(1), input(2),
                input(3));
    }
  };
  constexpr int kCost = 4;
  return {run, DType::Float, {DType::Float, DType::Float, DType::Float, DType::Float}, kCost};
}

Packet gaussian(Packet x) { return exp(-0.5F * x * x); }

// The tanh form of GELU is x * sigmoid(kGeluScale * (x + kGeluCubic * x^3)).
constexpr float kGeluScale = 1.5957691216F;  // 2 * sqrt(2 / pi)
constexpr float kGeluCubic = 0.044715F;
Packet gelu_gate(Packet x) { return sigmoid(kGeluScale * x * (1.0F + kGeluCubic * x * x)); }

const Define kSin("sin", on_packets([](Packet x) { return sin(x); }));
const Define kCos("cos", on_packets([](Packet x) { return cos(x); }));
const Define kTanh("tanh", on_packets([](Packet x) { return tanh(x); }));
const Define kLog("log", on_packets([](Packet x) { return log(x); }));
// This one keeps subnormal results, and those near the largest float, where Eigen's overflows
// early.
const Define kExp("exp", on_packets([](Packet x) {
                    const auto is_huge = x > 88.0F;
                    const Packet result = Eigen::internal::pexp(is_huge ? x - 1.0F : x);
                    return is_huge ? result * std::numbers::e_v<float> : x == x ? result : x;
                  }));
const Define kSigmoid("sigmoid", on_packets([](Packet x) { return sigmoid(x); }));
const Define kSilu("silu", on_packets([](Packet x) { return x / (1.0F + exp(-x)); }));
const Define kSwiGlu("swiglu",
                     on_packets([](Packet a, Packet b) { return a / (1.0F + exp(-a)) * b; }));
const Define kGelu("gelu", on_packets([](Packet x) { return x * normal_cdf(x, gaussian(x)); }));
const Define kGeluTanh("gelu_tanh", on_packets([](Packet x) { return x * gelu_gate(x); }));
const Define kGeGlu("geglu", on_packets([](Packet a, Packet b) {
                      return a * normal_cdf(a, gaussian(a)) * b;
                    }));
const Define kGeGluTanh("geglu_tanh",
                        on_packets([](Packet a, Packet b) { return a * gelu_gate(a) * b; }));

// Rounding makes exp(x) - 1 and log(1 + x) inexact near 0. These undo that, as Kahan showed.
Packet expm1(Packet x) {
  const Packet u = exp(x);
  return u == 1.0F ? x : x < -1.0F ? u - 1.0F : (u - 1.0F) * x / log(u);
}
Packet log1p(Packet x) {
  const Packet u = 1.0F + x;
  return u == 1.0F ? x : x > 1.0F ? log(u) : log(u) * x / (u - 1.0F);
}

const Define kElu("elu", on_packets([](Packet x, Packet alpha, Packet scale, Packet input_scale) {
                    return (x <= 0.0F ? alpha * expm1(input_scale * x) : x) * scale;
                  }));
const Define kSoftplus("softplus", on_packets([](Packet x, Packet beta, Packet threshold) {
                         return beta * x > threshold ? x : log1p(exp(beta * x)) / beta;
                       }));

constexpr float kFastGeluScale = 1.702F;
const Define kFastGelu("fast_gelu",
                       on_packets([](Packet x) { return x * sigmoid(kFastGeluScale * x); }));
const Define kClippedGate("clipped_gate", on_packets([](Packet x, Packet alpha, Packet limit) {
                            const Packet clipped = x > limit ? limit : x;
                            return clipped * sigmoid(alpha * clipped);
                          }));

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
Loop backward() {
  return on_packets([](Packet grad, Packet x) { return kGradient(grad, x); });
}

// Of activation(gate) * value, by the gate.
template <Packet (*kGradient)(Packet, Packet)>
Loop gated_backward() {
  return on_packets(
      [](Packet grad, Packet gate, Packet value) { return kGradient(grad * value, gate); });
}

const Define kSwiGluBackward("swiglu_backward", gated_backward<silu_backward>());
const Define kGeGluBackward("geglu_backward", gated_backward<gelu_backward>());
const Define kGeGluTanhBackward("geglu_tanh_backward", gated_backward<gelu_tanh_backward>());
const Define kSiluBackward("silu_backward", backward<silu_backward>());
const Define kFastGeluBackward("fast_gelu_backward", on_packets([](Packet grad, Packet x) {
                                 return silu_backward(grad, kFastGeluScale * x);
                               }));
const Define kGeluBackward("gelu_backward", backward<gelu_backward>());
const Define kGeluTanhBackward("gelu_tanh_backward", backward<gelu_tanh_backward>());

}  // namespace
}  // namespace hostnpu::kernels
