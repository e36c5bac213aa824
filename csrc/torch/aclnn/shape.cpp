#include <ATen/MemoryOverlap.h>
#include <ATen/native/RangeUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/native/TypeProperties.h>
#include <ATen/ops/cat_meta.h>
#include <ATen/ops/tril_meta.h>
#include <ATen/ops/triu_meta.h>

#include "aclnnop/aclnn_arange.h"
#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_constant_pad_nd.h"
#include "aclnnop/aclnn_stack.h"
#include "aclnnop/aclnn_tril.h"
#include "aclnnop/aclnn_triu.h"
#include "torch/aclnn/structured.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using Meta = at::impl::MetaBase;

void cat(const Meta& /*op*/, const Outputs& out, at::TensorList tensors, int64_t dim) {
  launch(ACLNN(Cat), tensors, dim, out[0]);
}

c10::DimVector stacked_shape(at::TensorList tensors, int64_t dim) {
  TORCH_CHECK(!tensors.empty(), "stack expects a non-empty TensorList");
  const c10::IntArrayRef each = tensors[0].sizes();
  for (size_t i = 1; i < tensors.size(); ++i) {
    TORCH_CHECK(tensors[i].sizes() == each, "stack expects each tensor to be equal size, but got ",
                each, " at entry 0 and ", tensors[i].sizes(), " at entry ", i);
  }
  c10::DimVector shape(each);
  shape.insert(shape.begin() + c10::maybe_wrap_dim(dim, std::ssize(each) + 1), std::ssize(tensors));
  return shape;
}

Tensor stack(at::TensorList tensors, int64_t dim) {
  const c10::DimVector shape = stacked_shape(tensors, dim);
  Tensor out = empty(shape, at::native::result_type(tensors), tensors[0].device().index());
  launch(ACLNN(Stack), tensors, dim, out);
  return out;
}

Tensor stack_out(at::TensorList tensors, int64_t dim, const Tensor& out) {
  const c10::DimVector shape = stacked_shape(tensors, dim);
  TORCH_CHECK_TYPE(c10::canCast(at::native::result_type(tensors), out.scalar_type()),
                   "stack: input types can't be cast to the desired output type ",
                   out.scalar_type());
  at::native::resize_output(out, shape);
  at::assert_no_internal_overlap(out);
  for (const Tensor& tensor : tensors) at::assert_no_overlap(out, tensor);
  launch(ACLNN(Stack), tensors, dim, out);
  return out;
}

Tensor constant_pad_nd(const Tensor& self, c10::IntArrayRef pad, const c10::Scalar& value) {
  // A `pad` that does not fit is the operator's to refuse.
  c10::DimVector shape(self.sizes());
  for (size_t i = 0; i < std::min(pad.size() / 2, shape.size()); ++i) {
    int64_t& size = shape[shape.size() - 1 - i];
    size = std::max<int64_t>(size + pad[2 * i] + pad[2 * i + 1], 0);
  }
  Tensor out = empty(shape, self.scalar_type(), self.device().index());
  launch(ACLNN(ConstantPadNd), self, pad, value, out);
  return out;
}

void triu(const Meta& /*op*/, const Outputs& out, const Tensor& self, int64_t diagonal) {
  launch(ACLNN(Triu), self, diagonal, out[0]);
}

void tril(const Meta& /*op*/, const Outputs& out, const Tensor& self, int64_t diagonal) {
  launch(ACLNN(Tril), self, diagonal, out[0]);
}

// Every other form of arange comes here.
Tensor arange_out(const c10::Scalar& start, const c10::Scalar& end, const c10::Scalar& step,
                  const Tensor& out) {
  if (start.isComplex() || end.isComplex() || step.isComplex()) throw NotNative();
  const int64_t length = out.scalar_type() == c10::kLong
                             ? at::native::compute_arange_size<int64_t>(start, end, step)
                             : at::native::compute_arange_size<double>(start, end, step);
  if (out.numel() != length) at::native::resize_output(out, {length});
  at::assert_no_internal_overlap(out);
  launch(ACLNN(Arange), start, end, step, out);
  return out;
}

const Registration kShape([] {
  structured<at::meta::structured_cat>({"cat", nullptr, "cat.out"}, cat);
  native("stack", stack);
  native("stack.out", stack_out);
  native("constant_pad_nd", constant_pad_nd);
  structured<at::meta::structured_triu>({"triu", "triu_", "triu.out"}, triu);
  structured<at::meta::structured_tril>({"tril", "tril_", "tril.out"}, tril);
  native("arange.start_out", arange_out);
});

}  // namespace
}  // namespace hostnpu::backend
