// As much of PyTorch's quantized tensors as the vendor's adapter has: making them and reading them.
#include <ATen/ops/q_per_channel_axis_native.h>
#include <ATen/ops/q_per_channel_scales_native.h>
#include <ATen/ops/q_per_channel_zero_points_native.h>
#include <ATen/ops/q_scale_native.h>
#include <ATen/ops/q_zero_point_native.h>
#include <ATen/ops/qscheme_native.h>
#include <ATen/quantized/QTensorImpl.h>
#include <ATen/quantized/Quantizer.h>
#include <torch/library.h>

#include "torch/rules/modes.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;

struct Affine {
  Tensor scales;
  Tensor zero_points;
};

// In a shape that broadcasts against `like`.
Affine affine_of(at::Quantizer& quantizer, const Tensor& like) {
  const auto options = at::TensorOptions(like.device()).dtype(c10::kFloat);
  if (quantizer.qscheme() == c10::kPerTensorAffine) {
    const auto& whole = static_cast<at::PerTensorAffineQuantizer&>(quantizer);
    return {like.new_full({}, whole.scale(), options),
            like.new_full({}, whole.zero_point(), options)};
  }
  const auto& by_channel = static_cast<at::PerChannelAffineQuantizer&>(quantizer);
  c10::DimVector shape(like.dim(), 1);
  shape[c10::maybe_wrap_dim(by_channel.axis(), like.dim())] = -1;
  return {by_channel.scales().to(options).view(shape),
          by_channel.zero_points().to(options).view(shape)};
}

Tensor quantize(const Tensor& self, const at::QuantizerPtr& quantizer) {
  const c10::ScalarType dtype = quantizer->scalar_type();
  TORCH_CHECK(dtype == c10::kQInt8 || dtype == c10::kQUInt8 || dtype == c10::kQInt32, "dtype is ",
              dtype, ", but must be torch.qint8, torch.quint8 or torch.qint32.");
  const InsideKernel inside;
  const auto [scales, zero_points] = affine_of(*quantizer, self);
  const int64_t levels = int64_t{1} << (8 * c10::elementSize(dtype));
  const int64_t lowest = dtype == c10::kQUInt8 ? 0 : -levels / 2;
  const Tensor rounded = self.to(c10::kFloat).div(scales).round_().add_(zero_points);
  const Tensor integers =
      rounded.to(c10::kLong).clamp_(lowest, lowest + levels - 1).to(c10::toUnderlying(dtype));
  Tensor result = at::detail::make_tensor<at::QTensorImpl>(
      c10::Storage(integers.storage()), c10::DispatchKeySet(c10::DispatchKey::QuantizedPrivateUse1),
      c10::scalarTypeToTypeMeta(dtype), quantizer);
  result.unsafeGetTensorImpl()->set_sizes_contiguous(integers.sizes());
  return result;
}

Tensor quantize_per_tensor(const Tensor& self, double scale, int64_t zero_point,
                           c10::ScalarType dtype) {
  return quantize(self, at::make_per_tensor_affine_quantizer(scale, zero_point, dtype));
}

Tensor quantize_per_channel(const Tensor& self, const Tensor& scales, const Tensor& zero_points,
                            int64_t axis, c10::ScalarType dtype) {
  const InsideKernel inside;
  return quantize(self, at::make_per_channel_affine_quantizer(scales, zero_points, axis, dtype));
}

Tensor integers_of(const Tensor& self) {
  const Tensor integers = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(self.storage()), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
      c10::scalarTypeToTypeMeta(c10::toUnderlying(self.scalar_type())));
  integers.unsafeGetTensorImpl()->set_sizes_contiguous(self.sizes());
  return integers.clone();
}

Tensor dequantize(const Tensor& self) {
  const InsideKernel inside;
  const Tensor values = integers_of(self).to(c10::kFloat);
  const auto [scales, zero_points] = affine_of(*at::get_qtensorimpl(self)->quantizer(), values);
  return values.sub_(zero_points).mul_(scales);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("quantize_per_tensor", quantize_per_tensor);
  library.impl("quantize_per_channel", quantize_per_channel);
}

TORCH_LIBRARY_IMPL(aten, QuantizedPrivateUse1, library) {
  library.impl("int_repr", integers_of);
  library.impl("dequantize.self", dequantize);
  library.impl("qscheme", at::native::qscheme_quant);
  library.impl("q_scale", at::native::q_scale_quant);
  library.impl("q_zero_point", at::native::q_zero_point_quant);
  library.impl("q_per_channel_axis", at::native::q_per_channel_axis);
  library.impl("q_per_channel_scales", at::native::q_per_channel_scales);
  library.impl("q_per_channel_zero_points", at::native::q_per_channel_zero_points);
}

}  // namespace hostnpu::backend
