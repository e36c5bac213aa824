#include "torch/host/sparse.h"

#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <c10/core/DeviceGuard.h>

namespace hostnpu::backend {
namespace {

template <class Impl>
Impl& implementation(const at::Tensor& tensor) {
  return *static_cast<Impl*>(tensor.unsafeGetTensorImpl());
}

}  // namespace

at::Tensor empty_sparse_like(const at::Tensor& model, c10::Device device) {
  const c10::DispatchKeySet keys(model.options().device(device).computeDispatchKey());
  if (!model.is_sparse()) {
    return at::detail::make_tensor<at::SparseCsrTensorImpl>(keys, device, model.layout(),
                                                            model.dtype());
  }
  // This constructor takes the current device.
  const c10::DeviceGuard guard(device);
  return at::detail::make_tensor<at::SparseTensorImpl>(keys, model.dtype());
}

void assign_sparse(const at::Tensor& to, const at::Tensor& from,
                   c10::function_ref<at::Tensor(const at::Tensor&)> convert) {
  if (from.is_sparse()) {
    const auto& source = implementation<at::SparseTensorImpl>(from);
    auto& target = implementation<at::SparseTensorImpl>(to);
    target.raw_resize_(source.sparse_dim(), source.dense_dim(), from.sizes());
    target.set_indices_and_values_unsafe(convert(source.indices()), convert(source.values()));
    target.set_coalesced(source.coalesced());
  } else {
    const auto& source = implementation<at::SparseCsrTensorImpl>(from);
    implementation<at::SparseCsrTensorImpl>(to).set_member_tensors(
        convert(source.compressed_indices()), convert(source.plain_indices()),
        convert(source.values()), from.sizes());
  }
}

}  // namespace hostnpu::backend
