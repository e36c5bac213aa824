// Arguments that are unusual or wrong take the host route, which has PyTorch's answers for them.
// So do index_select and index_copy: there the race checker goes by the slices that they name.
#include <ATen/ops/avg_pool2d_meta.h>
#include <ATen/ops/reflection_pad1d_meta.h>
#include <ATen/ops/upsample_nearest2d_meta.h>

#include "aclnnop/aclnn_avgpool2d.h"
#include "aclnnop/aclnn_im2col.h"
#include "aclnnop/aclnn_reflection_pad1d.h"
#include "aclnnop/aclnn_repeat.h"
#include "aclnnop/aclnn_roll.h"
#include "aclnnop/aclnn_upsample_nearest_2d.h"
#include "torch/aclnn/structured.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using c10::IntArrayRef;
using Meta = at::impl::MetaBase;

Tensor empty_as(const Tensor& self, IntArrayRef shape) {
  return empty(shape, self.scalar_type(), self.device().index());
}

bool is_axis_of(const Tensor& self, int64_t dim) { return dim >= -self.dim() && dim < self.dim(); }

Tensor tile_axes(const Tensor& self, IntArrayRef repeats) {
  if (std::ssize(repeats) < self.dim() ||
      std::ranges::any_of(repeats, [](int64_t n) { return n < 0; }))
    throw NotNative();
  c10::DimVector shape(repeats);
  for (int64_t back = 1; back <= self.dim(); ++back) shape[shape.size() - back] *= self.size(-back);
  Tensor out = empty_as(self, shape);
  launch(ACLNN(Repeat), self, repeats, out);
  return out;
}

Tensor roll_axes(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  if (shifts.size() != std::max<size_t>(dims.size(), 1) ||
      !std::ranges::all_of(dims, [&](int64_t dim) { return is_axis_of(self, dim); })) {
    throw NotNative();
  }
  Tensor out = empty_as(self, self.sizes());
  launch(ACLNN(Roll), self, shifts, dims, out);
  return out;
}

Tensor unfold_windows(const Tensor& self, IntArrayRef kernel, IntArrayRef dilation,
                      IntArrayRef padding, IntArrayRef stride) {
  const auto is_pair = [](IntArrayRef values, int64_t least) {
    return values.size() == 2 && std::min(values[0], values[1]) >= least;
  };
  if (self.dim() != 4 || self.numel() == 0 || !self.is_floating_point() || !is_pair(kernel, 1) ||
      !is_pair(dilation, 1) || !is_pair(padding, 0) || !is_pair(stride, 1)) {
    throw NotNative();
  }
  int64_t windows = 1;
  for (const int axis : {0, 1}) {
    const int64_t room =
        self.size(2 + axis) + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1;
    if (room < 0) throw NotNative();
    windows *= room / stride[axis] + 1;
  }
  Tensor out = empty_as(self, {self.size(0), self.size(1) * kernel[0] * kernel[1], windows});
  launch(ACLNN(Im2col), self, kernel, dilation, padding, stride, out);
  return out;
}

void reflect(const Meta& /*op*/, const Outputs& out, const Tensor& self, IntArrayRef padding) {
  launch(ACLNN(ReflectionPad1d), self, padding, out[0]);
}

void upsample(const Meta& /*op*/, const Outputs& out, const Tensor& self, IntArrayRef size,
              std::optional<double> height_scale, std::optional<double> width_scale) {
  const auto is_implied = [&](std::optional<double> scale, int axis) {
    return !scale ||
           *scale * static_cast<double>(self.size(2 + axis)) == static_cast<double>(size[axis]);
  };
  if (!is_implied(height_scale, 0) || !is_implied(width_scale, 1)) throw NotNative();
  launch(ACLNN(UpsampleNearest2d), self, size, out[0]);
}

void average(const Meta& /*op*/, const Outputs& out, const Tensor& self, IntArrayRef kernel,
             IntArrayRef stride, IntArrayRef padding, bool ceil_mode, bool counts_padding,
             std::optional<int64_t> divisor) {
  launch(ACLNN(AvgPool2d), self, kernel, stride, padding, ceil_mode, counts_padding,
         divisor.value_or(0), int8_t{0}, out[0]);
}

const Registration kRearranging([] {
  using namespace at::meta;
  native("repeat", tile_axes);
  native("roll", roll_axes);
  native("im2col", unfold_windows);
  structured<structured_reflection_pad1d>({"reflection_pad1d", nullptr, "reflection_pad1d.out"},
                                          reflect);
  structured<structured_upsample_nearest2d>(
      {"upsample_nearest2d", nullptr, "upsample_nearest2d.out"}, upsample);
  structured<structured_avg_pool2d>({"avg_pool2d", nullptr, "avg_pool2d.out"}, average);
});

}  // namespace
}  // namespace hostnpu::backend
