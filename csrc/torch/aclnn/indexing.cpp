#include <ATen/TensorIterator.h>
#include <ATen/ops/any.h>
#include <ATen/ops/gather_meta.h>
#include <ATen/ops/index_meta.h>
#include <ATen/ops/isin_meta.h>

#include "aclnnop/aclnn_embedding.h"
#include "aclnnop/aclnn_embedding_dense_backward.h"
#include "aclnnop/aclnn_gather.h"
#include "aclnnop/aclnn_index.h"
#include "torch/aclnn/lookup.h"
#include "torch/aclnn/structured.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using Meta = at::impl::MetaBase;

Tensor embedding(const Tensor& weight, const Tensor& indices) {
  TORCH_CHECK(weight.dim() == 2, "'weight' must be 2-D");
  c10::DimVector shape(indices.sizes());
  shape.push_back(weight.size(1));
  Tensor out = empty(shape, weight.scalar_type(), weight.device().index());
  launch_lookup(ACLNN(Embedding), weight, indices, out);
  return out;
}

Tensor embedding_dense_backward(const Tensor& grad, const Tensor& indices, int64_t num_weights,
                                int64_t padding_idx, bool scale_grad_by_freq) {
  Tensor out = empty({num_weights, grad.size(-1)}, grad.scalar_type(), grad.device().index());
  launch_lookup(ACLNN(EmbeddingDenseBackward), grad, indices, num_weights, padding_idx,
                scale_grad_by_freq, out);
  return out;
}

void gather(const Meta& /*op*/, const Outputs& out, const Tensor& self, int64_t dim,
            const Tensor& index) {
  launch(ACLNN(Gather), self, dim, index, out[0]);
}

// Not `structured`, because the meta function would itself move the indices to the device and
// search masks, only for that work to be done again.
void index_by_tensors(Form form, c10::ArrayRef<c10::IValue> arguments, Results& results) {
  const Tensor& self = arguments[0].toTensor();
  c10::List<std::optional<Tensor>> moved;
  c10::SmallVector<Tensor, 4> indices;
  for (const c10::IValue& given : arguments[1].toListRef()) {
    if (given.isNone() || !given.toTensor().defined()) {
      moved.push_back(std::nullopt);
      indices.push_back(empty({0}, c10::kLong, self.device().index()));
      continue;
    }
    const c10::ScalarType dtype = given.toTensor().scalar_type();
    if (dtype != c10::kLong && dtype != c10::kInt) throw NotNative();
    indices.push_back(given.toTensor().to(self.device(), c10::kLong));
    moved.push_back(indices.back());
  }
  Outputs out(form, arguments.slice(2));
  Structured<at::meta::structured_index_Tensor>(out).meta(self, moved);
  // To the operator, an index of shape [0] is no index. Here it leaves nothing to compute.
  if (out[0].numel() != 0) launch_lookup(ACLNN(Index), self, at::TensorList(indices), out[0]);
  out.move_to(results);
}

// Compares every element with every candidate, which takes a byte for each pair. So larger problems
// take the host route.
void isin(const Meta& /*op*/, const Outputs& out, const Tensor& elements, const Tensor& candidates,
          bool /*assume_unique*/, bool invert) {
  constexpr int64_t kMostPairs = 1 << 16;
  if (elements.numel() > kMostPairs / std::max<int64_t>(candidates.numel(), 1)) throw NotNative();
  Tensor found = out[0];
  at::any_out(found, elements.unsqueeze(-1).eq(candidates.reshape(-1)), -1);
  if (invert) found.logical_not_();
}

const Registration kIndexing([] {
  native("embedding", embedding);
  native("embedding_dense_backward", embedding_dense_backward);
  structured<at::meta::structured_gather>({"gather", nullptr, "gather.out"}, gather);
  register_kernel("index.Tensor", std::bind_front(index_by_tensors, Form::Functional));
  register_kernel("index.Tensor_out", std::bind_front(index_by_tensors, Form::Out));
  structured<at::meta::structured_isin_Tensor_Tensor>(
      {"isin.Tensor_Tensor", nullptr, "isin.Tensor_Tensor_out"}, isin);
});

}  // namespace
}  // namespace hostnpu::backend
