// The mechanism behind every elementwise operator: broadcast, promote, check the output, and run a
// formula of kernels/loops, found by its name.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/elementwise.h"
#include "ops/checks.h"
#include "ops/plan.h"

namespace hostnpu::ops {

// The type that the operands are converted to before the arithmetic.
inline DType common_type(const Tensor& a) { return a.dtype; }
DType common_type(const Tensor& a, const Tensor& b);
inline DType common_type(const Tensor& a, const Scalar& b) {
  return promote_with_scalar(a.dtype, b.category());
}
inline DType common_type(const Scalar& a, const Tensor& b) { return common_type(b, a); }
template <class... Rest>
DType common_type(const Tensor& a, const Scalar& b, const Scalar& c, const Rest&... rest) {
  return common_type(a, b.category() < c.category() ? c : b, rest...);
}

// For formulas whose result is never an integer.
inline DType floating(DType dtype) {
  return category_of(dtype) < Category::Floating ? DType::Float : dtype;
}

// The tensors among `inputs` broadcast to exactly the shape of `out`.
void require_broadcast_shape(const Tensor& out, std::span<const Tensor* const> inputs);

template <size_t kSize>
struct FormulaName {
  constexpr FormulaName(const char (&name)[kSize]) { std::copy_n(name, kSize, text.data()); }
  std::array<char, kSize> text{};
};

template <FormulaName kName>
inline constinit kernels::Symbol<kernels::Formula> formula{kName.text.data()};

namespace detail {
inline const Tensor* tensor_or_null(const Tensor& tensor) { return &tensor; }
inline const Tensor* tensor_or_null(const Scalar& /*scalar*/) { return nullptr; }

template <class... Inputs>
Plan map(const kernels::Symbol<kernels::Formula>* loops, DType common, bool round_scalars,
         const Tensor& out, const Inputs&... inputs) {
  require_broadcast_shape(out, std::array{tensor_or_null(inputs)...});
  Plan plan([=](const Memory& memory) {
    const std::array operands{
        kernels::MapInput{memory(inputs), std::is_same_v<Inputs, Scalar> && !round_scalars}...};
    kernels::map(loops->get(), common, memory(out), operands);
  });
  plan.works_in_place();
  return plan;
}
}  // namespace detail

// out = formula(inputs...), computed in `common`. An input is a Tensor or a Scalar; with a half
// type, a Scalar keeps float32 precision.
template <FormulaName kName, class... Inputs>
Plan map(DType common, const Tensor& out, const Inputs&... inputs) {
  require_castable(common, out);
  return detail::map(&formula<kName>, common, false, out, inputs...);
}

// The same for a formula that gives bool. A Scalar is rounded to `common`, so that a half-precision
// 0.1 equals the number 0.1.
template <FormulaName kName, class... Inputs>
Plan test(DType common, const Tensor& out, const Inputs&... inputs) {
  return detail::map(&formula<kName>, common, true, out, inputs...);
}

}  // namespace hostnpu::ops
