#include <ATen/ops/max_pool2d_with_indices_backward_meta.h>
#include <ATen/ops/max_pool2d_with_indices_meta.h>

#include "aclnnop/aclnn_max_pool2d_with_indices.h"
#include "aclnnop/aclnn_max_pool2d_with_indices_backward.h"
#include "torch/aclnn/copy.h"
#include "torch/aclnn/lookup.h"
#include "torch/aclnn/structured.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using c10::IntArrayRef;
using Meta = at::impl::MetaBase;

void max_pool(const Meta& /*op*/, const Outputs& out, const Tensor& self, IntArrayRef kernel_size,
              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  const Tensor indices = empty(out[1].sizes(), c10::kInt, self.device().index());
  launch(ACLNN(MaxPool2dWithIndices), self, kernel_size, stride, padding, dilation, ceil_mode,
         out[0], indices);
  copy_on_device(out[1], indices);
}

void max_pool_backward(const Meta& /*op*/, const Outputs& out, const Tensor& grad_output,
                       const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                       IntArrayRef padding, IntArrayRef dilation, bool ceil_mode,
                       const Tensor& indices) {
  launch_lookup(ACLNN(MaxPool2dWithIndicesBackward), grad_output, self,
                converted(indices, c10::kInt, self.device()), kernel_size, stride, padding,
                dilation, ceil_mode, out[0]);
}

const Registration kPooling([] {
  structured<at::meta::structured_max_pool2d_with_indices>(
      {"max_pool2d_with_indices", nullptr, "max_pool2d_with_indices.out"}, max_pool);
  structured<at::meta::structured_max_pool2d_with_indices_backward>(
      {"max_pool2d_with_indices_backward", nullptr, "max_pool2d_with_indices_backward.grad_input"},
      max_pool_backward);
});

}  // namespace
}  // namespace hostnpu::backend
