// The statistics that a forward pass saves are as on the CPU, and in strict mode as on a card: in
// float32, and of the same shape outside training.
#include <ATen/native/Resize.h>

#include "aclnnop/aclnn_batch_norm.h"
#include "aclnnop/aclnn_batch_norm_backward.h"
#include "aclnnop/aclnn_group_norm.h"
#include "aclnnop/aclnn_layer_norm.h"
#include "aclnnop/aclnn_layer_norm_backward.h"
#include "torch/aclnn/native.h"
#include "torch/device/chip.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using c10::IntArrayRef;
using MaybeTensor = std::optional<Tensor>;
using Three = std::tuple<Tensor, Tensor, Tensor>;
using Mask = std::array<bool, 3>;

// The dtype of the first parameter that is given, or else the input's.
c10::ScalarType parameter_dtype(const Tensor& input,
                                std::initializer_list<const MaybeTensor*> parameters) {
  std::optional<c10::ScalarType> dtype;
  for (const MaybeTensor* parameter : parameters) {
    const Tensor tensor = parameter->value_or(Tensor());
    if (!tensor.defined()) continue;
    const c10::ScalarType own = tensor.scalar_type();
    dtype = dtype.value_or(own);
    TORCH_CHECK(own == dtype && (own == input.scalar_type() || own == c10::kFloat),
                "Expected the parameters of a normalisation to be all ", input.scalar_type(),
                ", as the input is, or all Float, but found ", own);
  }
  return dtype.value_or(input.scalar_type());
}

c10::ScalarType statistics_dtype(c10::ScalarType of_parameters) {
  return chip_info().strict ? c10::kFloat : of_parameters;
}

Tensor empty_beside(const Tensor& input, IntArrayRef sizes, c10::ScalarType dtype) {
  return empty(sizes, dtype, input.device().index());
}

Three layer_norm(const Tensor& input, IntArrayRef normalized_shape, const MaybeTensor& weight,
                 const MaybeTensor& bias, double eps) {
  const c10::ScalarType dtype = statistics_dtype(parameter_dtype(input, {&weight, &bias}));
  const int64_t lead = input.dim() - std::ssize(normalized_shape);
  TORCH_CHECK(lead >= 0 && input.sizes().slice(lead) == normalized_shape,
              "Given normalized_shape=", normalized_shape, ", expected input with shape [*, ",
              c10::Join(", ", normalized_shape), "], but got input of size", input.sizes());
  c10::DimVector statistic_shape(input.sizes().slice(0, lead));
  statistic_shape.resize(input.dim(), 1);
  const Tensor out = empty_beside(input, input.sizes(), input.scalar_type());
  const Tensor mean = empty_beside(input, statistic_shape, dtype);
  const Tensor rstd = empty_beside(input, statistic_shape, dtype);
  launch(ACLNN(LayerNorm), input, normalized_shape, weight, bias, eps, out, mean, rstd);
  return {out, mean, rstd};
}

Three layer_norm_backward(const Tensor& grad_output, const Tensor& input,
                          IntArrayRef normalized_shape, const Tensor& mean, const Tensor& rstd,
                          const MaybeTensor& weight, const MaybeTensor& bias, Mask mask) {
  const c10::ScalarType dtype = parameter_dtype(input, {&weight, &bias});
  const Tensor grad_input =
      mask[0] ? empty_beside(input, input.sizes(), input.scalar_type()) : Tensor();
  const Tensor grad_weight = mask[1] ? empty_beside(input, normalized_shape, dtype) : Tensor();
  const Tensor grad_bias = mask[2] ? empty_beside(input, normalized_shape, dtype) : Tensor();
  launch(ACLNN(LayerNormBackward), grad_output, input, normalized_shape, mean, rstd, weight, bias,
         c10::ArrayRef<bool>(mask), grad_input, grad_weight, grad_bias);
  return {grad_input, grad_weight, grad_bias};
}

Three group_norm(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                 int64_t batch, int64_t channels, int64_t places, int64_t groups, double eps) {
  if (input.numel() == 0 || groups < 1) throw NotNative();
  const c10::ScalarType dtype = parameter_dtype(input, {&weight, &bias});
  const Tensor out = empty_beside(input, input.sizes(), input.scalar_type());
  const Tensor mean = empty_beside(input, {batch, groups}, dtype);
  const Tensor rstd = empty_beside(input, {batch, groups}, dtype);
  launch(ACLNN(GroupNorm), input, weight, bias, batch, channels, places, groups, eps, out, mean,
         rstd);
  return {out, mean, rstd};
}

Three batch_norm_out(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                     const MaybeTensor& running_mean, const MaybeTensor& running_var, bool training,
                     double momentum, double eps, const Tensor& out, const Tensor& save_mean,
                     const Tensor& save_invstd) {
  parameter_dtype(input, {&weight, &bias, &running_mean, &running_var});
  TORCH_CHECK_VALUE(is_given(running_mean) == is_given(running_var),
                    "running_mean and running_var must either both be None or neither be None");
  at::native::resize_output(out, input.sizes());
  at::native::resize_output(save_mean, {input.size(1)});
  at::native::resize_output(save_invstd, {input.size(1)});
  launch(ACLNN(BatchNorm), input, weight, bias, running_mean, running_var, training, momentum, eps,
         out, save_mean, save_invstd);
  if (!training && !chip_info().strict) {
    backend::resize(save_mean, {0});
    backend::resize(save_invstd, {0});
  }
  return {out, save_mean, save_invstd};
}

Three batch_norm(const Tensor& input, const MaybeTensor& weight, const MaybeTensor& bias,
                 const MaybeTensor& running_mean, const MaybeTensor& running_var, bool training,
                 double momentum, double eps) {
  const c10::ScalarType dtype =
      statistics_dtype(parameter_dtype(input, {&weight, &bias, &running_mean}));
  return batch_norm_out(input, weight, bias, running_mean, running_var, training, momentum, eps,
                        empty_beside(input, input.sizes(), input.scalar_type()),
                        empty_beside(input, input.size(1), dtype),
                        empty_beside(input, input.size(1), dtype));
}

Three batch_norm_backward(const Tensor& grad_output, const Tensor& input, const MaybeTensor& weight,
                          const MaybeTensor& running_mean, const MaybeTensor& running_var,
                          const MaybeTensor& save_mean, const MaybeTensor& save_invstd,
                          bool training, double eps, Mask mask) {
  const c10::ScalarType dtype = parameter_dtype(input, {&weight, &running_mean, &running_var});
  const Tensor grad_input =
      mask[0] ? empty_beside(input, input.sizes(), input.scalar_type()) : Tensor();
  const Tensor grad_weight = mask[1] ? empty_beside(input, input.size(1), dtype) : Tensor();
  const Tensor grad_bias = mask[2] ? empty_beside(input, input.size(1), dtype) : Tensor();
  launch(ACLNN(BatchNormBackward), grad_output, input, weight, running_mean, running_var, save_mean,
         save_invstd, training, eps, c10::ArrayRef<bool>(mask), grad_input, grad_weight, grad_bias);
  return {grad_input, grad_weight, grad_bias};
}

const Registration kNormalization([] {
  native("native_layer_norm", layer_norm);
  native("native_layer_norm_backward", layer_norm_backward);
  native("native_group_norm", group_norm);
  native("native_batch_norm", batch_norm);
  native("native_batch_norm.out", batch_norm_out);
  native("_native_batch_norm_legit", batch_norm);
  native("native_batch_norm_backward", batch_norm_backward);
});

}  // namespace
}  // namespace hostnpu::backend
