// A transposed convolution and the gradients solve the plain one for its other terms.
#include "kernels/elementwise.h"
#include "kernels/matmul.h"
#include "ops/checks.h"
#include "ops/convolution.plans.h"
#include "ops/convolution_shape.h"
#include "ops/matmul.h"

namespace hostnpu::ops {
namespace {

using kernels::Convolution;
using kernels::Matmul;

// A bias as a view with one axis for channels, followed by `trailing` of size 1.
Tensor per_channel(Tensor bias, int trailing) {
  for (int i = 0; i < trailing; ++i) bias = bias.unsqueeze(bias.rank());
  return bias;
}

void solve_for_features(Plan& plan, const ConvolutionShape& shape, const Tensor& images,
                        const Tensor& weight, const OptionalTensor& bias, const Tensor& features) {
  const Tensor x = plan.contiguous(images, images.dtype);
  const Tensor w = plan.contiguous(weight, weight.dtype);
  const OptionalTensor b = plan.contiguous(bias, DType::Float);
  const Tensor y = plan.contiguous_output(features, features.dtype);
  plan.then([=](const Memory& memory) {
    kernels::solve_for_features(
        Convolution{shape.axes, shape.groups, memory(x), memory(w), memory(y)}, memory(b));
  });
}

void solve_for_images(Plan& plan, const ConvolutionShape& shape, const Tensor& features,
                      const Tensor& weight, const OptionalTensor& bias, const Tensor& images) {
  const Tensor w = plan.contiguous(weight, weight.dtype);
  const Tensor y = plan.contiguous(features, features.dtype);
  const Tensor x = plan.contiguous_output(images, DType::Float);
  plan.then([=, zero = Scalar(0.0)](const Memory& memory) {
    kernels::copy(memory(x), bias ? memory(per_channel(*bias, x.rank() - 2)) : memory(zero));
    kernels::solve_for_images(
        Convolution{shape.axes, shape.groups, memory(x), memory(w), memory(y)});
  });
}

void solve_for_weight(Plan& plan, const ConvolutionShape& shape, const Tensor& images,
                      const Tensor& features, const Tensor& weight) {
  const Tensor x = plan.contiguous(images, images.dtype);
  const Tensor y = plan.contiguous(features, features.dtype);
  const Tensor w = plan.contiguous_output(weight, weight.dtype);
  plan.then([=](const Memory& memory) {
    kernels::solve_for_weight(
        Convolution{shape.axes, shape.groups, memory(x), memory(w), memory(y)});
  });
}

// Sums over all axes but the channels, as two matmuls with a vector of ones.
void sum_by_channel(Plan& plan, const Tensor& values, const Tensor& sums) {
  const int64_t images = values.shape[0];
  const int64_t channels = values.shape[1];
  const int64_t positions = values.shape.slice(2, values.rank()).product();
  const Tensor rows = plan.contiguous(values, values.dtype).view({images * channels, positions});
  const Tensor by_image = plan.scratch(DType::Float, {images, channels});
  const Tensor ones = plan.scratch(DType::Float, {std::max(images, positions)});
  plan.then([=, one = Scalar(1.0)](const Memory& memory) {
    kernels::copy(memory(ones), memory(one));
    kernels::matmul(kernels::Matmul{memory(by_image.view({1, images * channels})),
                                    memory(ones.view({1, positions})),
                                    memory(rows.transpose(0, 1))});
    kernels::matmul(kernels::Matmul{memory(sums.unsqueeze(0)), memory(ones.view({1, images})),
                                    memory(by_image)});
  });
}

// The gradient at `index` if the mask asks for it.
OptionalTensor wanted(const std::vector<bool>& mask, int index, std::string_view name,
                      const OptionalTensor& gradient, const Dims& shape) {
  if (!mask[index]) return std::nullopt;
  if (!gradient) fail(Status::NullArgument, name, " is null, but outputMask asks for it.");
  require_shape(*gradient, shape);
  return gradient;
}

}  // namespace

Plan convolution(const Tensor& input, const Tensor& weight, const OptionalTensor& bias,
                 std::span<const int64_t> stride, std::span<const int64_t> padding,
                 std::span<const int64_t> dilation, bool transposed,
                 std::span<const int64_t> output_padding, int64_t groups, const Tensor& out,
                 int8_t cube_math_type) {
  check_cube_math_type(cube_math_type);
  const ConvolutionShape shape = convolution_shape(
      input, weight, {stride, padding, dilation, transposed, output_padding, groups});
  if (bias) require_shape(*bias, {shape.result[1]});
  require_shape(out, shape.result);
  Plan plan;
  (transposed ? solve_for_images : solve_for_features)(plan, shape, input, weight, bias, out);
  return plan;
}

Plan convolution_backward(const Tensor& grad_output, const Tensor& input, const Tensor& weight,
                          std::span<const int64_t> /*bias_sizes*/, std::span<const int64_t> stride,
                          std::span<const int64_t> padding, std::span<const int64_t> dilation,
                          bool transposed, std::span<const int64_t> output_padding, int64_t groups,
                          const std::vector<bool>& output_mask, int8_t cube_math_type,
                          const OptionalTensor& grad_input, const OptionalTensor& grad_weight,
                          const OptionalTensor& grad_bias) {
  check_cube_math_type(cube_math_type);
  if (output_mask.size() != 3)
    refuse("outputMask has ", output_mask.size(), " flags, but must have 3.");
  const ConvolutionShape shape = convolution_shape(
      input, weight, {stride, padding, dilation, transposed, output_padding, groups});
  require_shape(grad_output, shape.result);
  Plan plan;
  const Tensor grad = plan.contiguous(grad_output, grad_output.dtype);
  if (const auto out = wanted(output_mask, 0, "gradInput", grad_input, input.shape)) {
    (transposed ? solve_for_features : solve_for_images)(plan, shape, grad, weight, {}, *out);
  }
  if (const auto out = wanted(output_mask, 1, "gradWeight", grad_weight, weight.shape)) {
    solve_for_weight(plan, shape, transposed ? grad : input, transposed ? input : grad, *out);
  }
  if (const auto out = wanted(output_mask, 2, "gradBias", grad_bias, {shape.result[1]})) {
    sum_by_channel(plan, grad, *out);
  }
  return plan;
}

}  // namespace hostnpu::ops
