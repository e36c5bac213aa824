// The vendor's adapter transforms real data along the last axis first, which shows in the strides.
#include <ATen/ops/_fft_c2c.h>
#include <ATen/ops/_fft_r2c.h>

#include "torch/rules/answers.h"

namespace hostnpu::backend {
namespace {

// (self, dim, normalization, onesided)
void last_axis_first(const c10::OperatorHandle& /*op*/, torch::jit::Stack& stack) {
  const torch::jit::Stack given = torch::jit::pop(stack, 4);
  std::vector<int64_t> axes = given[1].toIntVector();
  const int64_t normalization = given[2].toInt();
  const at::Tensor half =
      at::_fft_r2c(given[0].toTensor(), {axes.back()}, normalization, given[3].toBool());
  axes.pop_back();
  stack.emplace_back(at::_fft_c2c(half, axes, normalization, /*forward=*/true));
}

const bool kSpectrumAnswers = [] {
  register_answer("last_axis_first", last_axis_first);
  return true;
}();

}  // namespace
}  // namespace hostnpu::backend
