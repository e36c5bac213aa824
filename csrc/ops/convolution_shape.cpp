#include "ops/convolution_shape.h"

#include "ops/checks.h"

namespace hostnpu::ops {
namespace {

// Products of two such values cannot overflow.
constexpr int64_t kLargest = int64_t{1} << 30;

// One entry serves all the axes.
int64_t entry(std::string_view name, std::span<const int64_t> values, int axis, int count,
              int64_t least) {
  if (values.size() != 1 && values.size() != static_cast<size_t>(count)) {
    refuse(name, " is [", join(values), "], but must have 1 or ", count, " entries.");
  }
  const int64_t value = values[values.size() == 1 ? 0 : axis];
  if (value < least || value > kLargest) {
    refuse(name, " is [", join(values), "], but each entry must be from ", least, " to ", kLargest,
           '.');
  }
  return value;
}

int64_t output_channels(const Tensor& input, const Tensor& weight,
                        const ConvolutionOptions& options) {
  const int64_t groups = options.groups;
  if (groups < 1 || groups > weight.shape[0] || weight.shape[0] % groups != 0) {
    refuse("groups is ", groups, ", but must divide the first axis of weight, ", weight.shape, '.');
  }
  const int64_t channels = options.transposed ? weight.shape[0] : weight.shape[1] * groups;
  if (input.shape[1] != channels) {
    refuse("input has shape ", input.shape, ", but must have ", channels,
           " channels for a weight of shape ", weight.shape, " in ", groups, " groups.");
  }
  return options.transposed ? weight.shape[1] * groups : weight.shape[0];
}

}  // namespace

ConvolutionShape convolution_shape(const Tensor& input, const Tensor& weight,
                                   const ConvolutionOptions& options) {
  if (weight.rank() != input.rank()) {
    refuse("weight has shape ", weight.shape, ", but must have the rank of input, ", input.shape,
           '.');
  }
  ConvolutionShape shape{
      {}, options.groups, {input.shape[0], output_channels(input, weight, options)}};
  if (weight.shape[1] == 0) lacks("weight has shape ", weight.shape, ", with no channels.");
  const int count = input.rank() - 2;
  for (int i = 0; i < count; ++i) {
    kernels::WindowAxis& axis = shape.axes[3 - count + i];
    const int64_t size = input.shape[2 + i];
    axis.taps = weight.shape[2 + i];
    axis.stride = entry("stride", options.stride, i, count, 1);
    axis.padding = entry("padding", options.padding, i, count, 0);
    axis.dilation = entry("dilation", options.dilation, i, count, 1);
    if (std::min(size, axis.taps) < 1 || std::max(size, axis.taps) > kLargest) {
      lacks("input has shape ", input.shape, " and weight has shape ", weight.shape,
            ", but their spatial sizes must be from 1 to ", kLargest, '.');
    }
    const int64_t reach = (axis.taps - 1) * axis.dilation + 1;
    if (options.transposed) {
      const int64_t extra = entry("outputPadding", options.output_padding, i, count, 0);
      if (extra >= std::max(axis.stride, axis.dilation)) {
        refuse("outputPadding is ", extra, ", but must be below the stride or the dilation.");
      }
      axis.output = size;
      axis.input = (size - 1) * axis.stride - 2 * axis.padding + reach + extra;
    } else {
      const int64_t room = size + 2 * axis.padding - reach;
      axis.input = size;
      axis.output = room < 0 ? 0 : room / axis.stride + 1;
    }
    if (axis.input < 1 || axis.output < 1) {
      refuse("input has shape ", input.shape, ", which with padding ", axis.padding,
             " leaves no output for a kernel that spans ", reach, " along axis ", 2 + i, '.');
    }
    shape.result.push_back(options.transposed ? axis.input : axis.output);
  }
  return shape;
}

}  // namespace hostnpu::ops
