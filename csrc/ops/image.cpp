#include "kernels/image.h"

#include "ops/checks.h"
#include "ops/image.plans.h"

namespace hostnpu::ops {
namespace {

constexpr int64_t kMinWidth = 6;
constexpr int64_t kMaxWidth = 4096;
constexpr int64_t kMinHeight = 4;
constexpr int64_t kMaxHeight = 8192;

// The one image in `tensor`, with its axes in the order C, H, W.
Tensor checked_image(const Tensor& tensor) {
  const auto refuse_shape = [&](const auto&... rule) {
    refuse(tensor.name, " has shape ", tensor.shape, " in format ", tensor.format, ", but ",
           rule...);
  };
  if (tensor.rank() == 4 && tensor.shape[0] != 1) refuse_shape("N must be 1 or left out.");
  Tensor image = tensor.rank() == 4 ? tensor.select(0, 0) : tensor;
  if (tensor.format == Format::NHWC) image = image.transpose(1, 2).transpose(0, 1);
  const int64_t channels = image.shape[0];
  const int64_t height = image.shape[1];
  const int64_t width = image.shape[2];
  if (channels != 1 && channels != 3) refuse_shape("C must be 1 or 3, not ", channels, '.');
  if (height < kMinHeight || height > kMaxHeight) {
    refuse_shape("H must be from ", kMinHeight, " to ", kMaxHeight, ", not ", height, '.');
  }
  if (width < kMinWidth || width > kMaxWidth) {
    refuse_shape("W must be from ", kMinWidth, " to ", kMaxWidth, ", not ", width, '.');
  }
  return image;
}

}  // namespace

Plan to_dtype(const Tensor& self, DType dtype, bool normalize, const Tensor& out) {
  require_dtype(out, dtype);
  Tensor source = checked_image(self);
  Tensor target = checked_image(out);
  if (target.shape != source.shape) {
    refuse("out has C, H and W ", target.shape, ", but must have those of self, ", source.shape,
           '.');
  }
  Plan plan;
  if (self.dtype == dtype) {
    plan.copy(target, source);
    return plan;
  }
  // The kernel goes in the order of the FLOAT image, so a change of layout moves only bytes.
  if ((dtype == DType::Float ? out : self).format == Format::NHWC) {
    source = source.transpose(0, 1).transpose(1, 2);
    target = target.transpose(0, 1).transpose(1, 2);
  }
  source = plan.contiguous(source, source.dtype);
  target = plan.contiguous_output(target, dtype);
  plan.then([=](const Memory& memory) {
    kernels::convert_pixels(memory(target), memory(source), normalize);
  });
  return plan;
}

}  // namespace hostnpu::ops
