// The formulas that compare, select or work on bits.
#include "kernels/loops/formula.h"

namespace hostnpu::kernels {
namespace {

using namespace types;

const Define kEq("eq", kBase, []<class T>(T a, T b) -> bool { return a == b; });
const Define kNe("ne", kBase, []<class T>(T a, T b) -> bool { return a != b; });
const Define kLt("lt", kBool | kReal, []<class T>(T a, T b) -> bool { return a < b; });
const Define kLe("le", kBool | kReal, []<class T>(T a, T b) -> bool { return a <= b; });

const Define kAnd("and", kBool | kIntegers, []<class T>(T a, T b) -> T { return a & b; });
const Define kOr("or", kBool | kIntegers, []<class T>(T a, T b) -> T { return a | b; });
const Define kNot("not", kBool | kIntegers,
                  []<class T>(T a) -> T { return a ^ static_cast<T>(-1); });

const Define kWhere("where", kBase, []<class T>(bool test, T a, T b) { return test ? a : b; });

// Like the CPU's, these two give NaN if either operand is NaN.
template <class T>
T at_least(T x, T low) {
  return ((x < low) | (low != low)) ? low : x;
}

template <class T>
T at_most(T x, T high) {
  return ((x > high) | (high != high)) ? high : x;
}

const Define kClampMin("clamp_min", kReal, []<class T>(T x, T low) { return at_least(x, low); });
const Define kClampMax("clamp_max", kReal, []<class T>(T x, T high) { return at_most(x, high); });
const Define kClamp("clamp", kReal,
                    []<class T>(T x, T low, T high) { return at_most(at_least(x, low), high); });

const Define kSign("sign", kReal, []<class T>(T x) { return static_cast<T>((x > 0) - (x < 0)); });
const Define kHardsigmoid("hardsigmoid", kFloats, []<class T>(T x) -> T {
  return at_most<T>(at_least<T>(x + 3, 0), 6) / 6;
});
const Define kHardswish("hardswish", kFloats, []<class T>(T x) -> T {
  return x * at_most<T>(at_least<T>(x + 3, 0), 6) / 6;
});
const Define kLeakyRelu("leaky_relu", kFloats,
                        []<class T>(T x, T slope) { return x > 0 ? x : x * slope; });
const Define kThreshold("threshold", kFloats,
                        []<class T>(T x, T limit, T value) { return x <= limit ? value : x; });
const Define kRelu("relu", kReal, []<class T>(T x) { return at_least(x, T{0}); });
const Define kThresholdBackward("threshold_backward", kReal, []<class T>(T grad, T x, T limit) {
  return x <= limit ? T{0} : grad;
});

}  // namespace
}  // namespace hostnpu::kernels
