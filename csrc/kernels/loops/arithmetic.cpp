// The arithmetic formulas, written on single elements for the compiler to vectorise.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/float16.h"
#include "kernels/loops/formula.h"
#include "kernels/loops/power.h"

namespace hostnpu::kernels {
namespace {

using namespace types;
constexpr auto kFloating = kFloats | kDouble;

// On bools the results convert back as logical or and logical and.
const Define kAdd("add", kBase, []<class T>(T a, T b) -> T { return a + b; });
const Define kSub("sub", kNumbers, []<class T>(T a, T b) -> T { return a - b; });
const Define kMul("mul", kBase, []<class T>(T a, T b) { return static_cast<T>(a * b); });
const Define kDiv("div", kFloating, []<class T>(T a, T b) { return a / b; });
const Define kNeg(
    "neg", kNumbers, []<class T>(T a) -> T { return -a; },
    [](uint16_t code) -> uint16_t { return code ^ 0x8000; });
const Define kAbs(
    "abs", kReal, []<class T>(T a) -> T { return std::abs(+a); },
    [](uint16_t code) -> uint16_t { return code & 0x7FFF; });

const Define kAddScaled("add_scaled", kBase, []<class T>(T a, T b, T k) -> T { return a + k * b; });
const Define kSubScaled("sub_scaled", kNumbers,
                        []<class T>(T a, T b, T k) -> T { return a - k * b; });
const Define kAddcmul("addcmul", kReal,
                      []<class T>(T a, T b, T c, T k) -> T { return a + k * b * c; });
const Define kAddcdiv("addcdiv", kFloating,
                      []<class T>(T a, T b, T c, T k) { return a + k * b / c; });

// From the nearer end, so that weights 0 and 1 give that end exactly.
const Define kLerp("lerp", kFloating, []<class T>(T start, T end, T weight) {
  const bool near_start = std::abs(weight) < T{0.5};
  return (near_start ? start : end) + (near_start ? weight : weight - 1) * (end - start);
});

const Define kReciprocal("reciprocal", kFloating, []<class T>(T x) { return 1 / x; });
const Define kSqrt("sqrt", kFloating, []<class T>(T x) { return std::sqrt(x); });
const Define kRsqrt("rsqrt", kFloating, []<class T>(T x) { return 1 / std::sqrt(x); });
const Define kSquare("square", kFloating, []<class T>(T x) { return x * x; });
const Define kCube("cube", kFloating, []<class T>(T x) { return x * x * x; });
const Define kInverseSquare("inverse_square", kFloating, []<class T>(T x) { return 1 / (x * x); });
const Define kPow("pow", kFloating, []<class T>(T x, T y) { return power(x, y); }, /*cost=*/8);

const Define kTanhBackward("tanh_backward", kFloating,
                           []<class T>(T grad, T y) { return grad * (1 - y * y); });

const Define kInUnitsOf("in_units_of", types::kFloats,
                        []<class T>(T x, T scale) -> T { return x / (scale != 0 ? scale : 1); });

const Define kRoundWithin("round_within", types::kFloats, []<class T>(T x, T low, T high) -> T {
  return std::min(std::max(std::nearbyint(x), low), high);
});

// The shared scale of a microscaling block, as its biased exponent. `top` is the largest exponent
// of the elements' format. 255 stands for NaN.
const Define kBlockExponent("block_exponent", types::kFloats, []<class T>(T largest, T top) -> T {
  const auto field = static_cast<T>(std::bit_cast<uint32_t>(largest) >> 23 & 0xFF);
  return field == 255 ? field : std::max<T>(field - top, 0);
});
const Define kUnderExponent(
    "under_exponent", types::kFloats, []<class T>(T x, T exponent, T limit) -> T {
      const T scaled = x * std::bit_cast<T>((254 - static_cast<uint32_t>(exponent)) << 23);
      return exponent == 255 ? NAN : std::min(std::max(scaled, -limit), limit);
    });

const Define kClippedProduct("clipped_product", types::kFloats,
                             []<class T>(T gate, T x, T limit, T bias) -> T {
                               return gate * (std::min(std::max(x, -limit), limit) + bias);
                             });

// To nearest even at float16's 10 stored bits, with float32's exponent (assumed).
const Define kRoundToHf32("round_to_hf32", types::kFloats, []<class T>(T x) -> T {
  const auto bits = std::bit_cast<uint32_t>(x);
  return x != x ? x : std::bit_cast<T>((bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU);
});
const Define kRoundToFloat16("round_to_float16", types::kFloats, []<class T>(T x, T largest) -> T {
  return float16_to_float(float_to_float16(std::clamp(x, -largest, largest)));
});

// The two coordinates of the pair (a, b), rotated by an angle.
const Define kRotateFirst("rotate_first", types::kFloats,
                          []<class T>(T a, T b, T cos, T sin) -> T { return a * cos - b * sin; });
const Define kRotateSecond("rotate_second", types::kFloats,
                           []<class T>(T a, T b, T cos, T sin) -> T { return b * cos + a * sin; });

}  // namespace
}  // namespace hostnpu::kernels
