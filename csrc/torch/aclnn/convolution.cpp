#include <array>

#include "aclnnop/aclnn_convolution.h"
#include "aclnnop/aclnn_convolution_backward.h"
#include "torch/aclnn/native.h"
#include "torch/device/numerics.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using c10::IntArrayRef;

// Arguments from which no shape follows are left for the CPU kernel to describe.
void require_native(bool condition) {
  if (!condition) throw NotNative();
}

c10::DimVector result_shape(const Tensor& input, const Tensor& weight, IntArrayRef stride,
                            IntArrayRef padding, IntArrayRef dilation, bool transposed,
                            IntArrayRef output_padding, int64_t groups) {
  require_native(input.dim() >= 3 && weight.dim() == input.dim() && groups > 0);
  c10::DimVector shape{input.size(0), transposed ? weight.size(1) * groups : weight.size(0)};
  for (int64_t axis = 2; axis < input.dim(); ++axis) {
    const auto of = [&](IntArrayRef values) {
      require_native(values.size() == 1 || std::ssize(values) == input.dim() - 2);
      return values[values.size() == 1 ? 0 : axis - 2];
    };
    require_native(of(stride) > 0);
    const int64_t slack = 2 * of(padding) - (weight.size(axis) - 1) * of(dilation) - 1;
    const int64_t size = input.size(axis);
    shape.push_back(transposed ? (size - 1) * of(stride) - slack + of(output_padding)
                               : (size + slack + of(stride)) / of(stride));
    require_native(shape.back() > 0);
  }
  return shape;
}

Tensor convolution(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups) {
  const c10::ScalarType dtype = input.scalar_type();
  require_native(weight.scalar_type() == dtype && weight.numel() > 0);
  require_native(!bias || !bias->defined() || bias->scalar_type() == dtype);
  Tensor out = empty(
      result_shape(input, weight, stride, padding, dilation, transposed, output_padding, groups),
      dtype, input.device().index());
  launch(ACLNN(Convolution), input, weight, bias, stride, padding, dilation, transposed,
         output_padding, groups, out, convolution_math_type());
  return out;
}

std::tuple<Tensor, Tensor, Tensor> convolution_backward(const Tensor& grad, const Tensor& input,
                                                        const Tensor& weight,
                                                        at::OptionalIntArrayRef bias_sizes,
                                                        IntArrayRef stride, IntArrayRef padding,
                                                        IntArrayRef dilation, bool transposed,
                                                        IntArrayRef output_padding, int64_t groups,
                                                        std::array<bool, 3> mask) {
  require_native(weight.scalar_type() == input.scalar_type() && weight.numel() > 0 &&
                 grad.dim() > 1);
  const auto gradient = [&](int index, IntArrayRef shape) {
    return mask[index] ? empty(shape, input.scalar_type(), input.device().index()) : Tensor();
  };
  std::tuple results(gradient(0, input.sizes()), gradient(1, weight.sizes()),
                     gradient(2, grad.size(1)));
  const auto& [of_input, of_weight, of_bias] = results;
  launch(ACLNN(ConvolutionBackward), grad, input, weight, bias_sizes.value_or(IntArrayRef()),
         stride, padding, dilation, transposed, output_padding, groups, c10::ArrayRef<bool>(mask),
         convolution_math_type(), of_input, of_weight, of_bias);
  return results;
}

const Registration kConvolution([] {
  native("convolution", convolution);
  native("_convolution", convolution);
  native("convolution_backward", convolution_backward);
});

}  // namespace
}  // namespace hostnpu::backend
