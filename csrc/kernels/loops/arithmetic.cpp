// The formulas that need only + - * / and comparisons.
#include "kernels/loops/formula.h"

namespace hostnpu::kernels {
namespace {

using namespace types;

template <class T>
T product(T a, T b) {
  if constexpr (std::is_same_v<T, bool>) {
    return a & b;
  } else {
    return a * b;
  }
}

const Define kMul("mul", kBase, []<class T>(T a, T b) -> T { return product(a, b); });
const Define kNeg("neg", kNumbers, []<class T>(T a) -> T { return -a; });

}  // namespace
}  // namespace hostnpu::kernels
