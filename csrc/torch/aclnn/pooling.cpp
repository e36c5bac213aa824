#include <ATen/ops/max_pool2d_with_indices_backward_meta.h>
#include <ATen/ops/max_pool2d_with_indices_meta.h>

#include "aclnnop/aclnn_max_pool2d_with_indices.h"
#include "aclnnop/aclnn_max_pool2d_with_indices_backward.h"
#include "torch/aclnn/copy.h"
#include "torch/aclnn/lookup.h"
#include "torch/aclnn/structured.h"
#include "torch/rules/answers.h"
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

// (self, kernel_size, stride, padding, dilation, ceil_mode)
void max_pool_with_mask(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const torch::jit::Stack given = torch::jit::pop(stack, 6);
  const Tensor& self = given[0].toTensor();
  torch::jit::Stack meta = given;
  meta[0] = self.new_empty(self.sizes(), c10::kMeta);
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::Meta), &meta);
  const Tensor out = self.new_empty(meta[0].toTensor().sizes());
  const c10::DimVector kernel_size = given[1].toDimVector();
  c10::DimVector shape(out.sizes().slice(0, out.dim() - 2));
  shape.append({kernel_size.front() * kernel_size.back(),
                ((out.size(-2) * out.size(-1) + 15) / 16 + 1) * 32});
  const Tensor mask = self.new_empty(shape, c10::kChar);
  launch(ACLNN(MaxPool2dWithMask), self, IntArrayRef(kernel_size),
         IntArrayRef(given[2].toDimVector()), IntArrayRef(given[3].toDimVector()),
         IntArrayRef(given[4].toDimVector()), given[5].toBool(), out, mask);
  torch::jit::push(stack, out, mask);
}

// (grad_output, self, kernel_size, stride, padding, dilation, ceil_mode, mask)
void max_pool_backward_from_mask(const c10::OperatorHandle& /*op*/, torch::jit::Stack& stack) {
  const torch::jit::Stack given = torch::jit::pop(stack, 8);
  const Tensor& self = given[1].toTensor();
  const Tensor out = self.new_empty(self.sizes());
  launch(ACLNN(MaxPool2dWithMaskBackward), given[0].toTensor(), self, given[7].toTensor(),
         IntArrayRef(given[2].toDimVector()), IntArrayRef(given[3].toDimVector()),
         IntArrayRef(given[4].toDimVector()), IntArrayRef(given[5].toDimVector()),
         given[6].toBool(), out);
  stack.emplace_back(out);
}

const Registration kPooling([] {
  register_answer("max_pool_with_mask", max_pool_with_mask);
  register_answer("max_pool_backward_from_mask", max_pool_backward_from_mask);
  structured<at::meta::structured_max_pool2d_with_indices>(
      {"max_pool2d_with_indices", nullptr, "max_pool2d_with_indices.out"}, max_pool);
  structured<at::meta::structured_max_pool2d_with_indices_backward>(
      {"max_pool2d_with_indices_backward", nullptr, "max_pool2d_with_indices_backward.grad_input"},
      max_pool_backward);
});

}  // namespace
}  // namespace hostnpu::backend
