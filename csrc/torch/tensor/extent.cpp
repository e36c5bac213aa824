#include "torch/tensor/extent.h"

#include "torch/client/dtype.h"
#include "torch/client/status.h"

namespace hostnpu::backend {

size_t extent(const at::Tensor& tensor) {
  if (tensor.numel() == 0 || tensor._is_zerotensor()) return 0;
  const c10::IntArrayRef sizes = tensor.sizes();
  const c10::IntArrayRef strides = tensor.strides();
  int64_t last = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) last += (sizes[axis] - 1) * strides[axis];
  return (last + 1) * tensor.itemsize();
}

void check_within_storage(const at::Tensor& tensor) {
  const size_t bytes = extent(tensor);
  const size_t needed = tensor.storage_offset() * tensor.itemsize() + bytes;
  TORCH_CHECK(bytes == 0 || needed <= tensor.storage().nbytes(), "A tensor of shape ",
              tensor.sizes(), " on ", tensor.device(), " needs ", needed,
              " bytes of storage, but its storage has ", tensor.storage().nbytes(),
              ". Was the storage resized or freed?", error_line(ErrorCode::Parameter));
}

hostnpuOperand operand_of(const at::Tensor& tensor, hostnpuAccess access) {
  const bool reads = access == HOSTNPU_ACCESS_READ;
  return {.address = reads ? tensor.const_data_ptr() : tensor.mutable_data_ptr(),
          .bytes = extent(tensor),
          .dtype = to_acl(tensor.scalar_type()),
          .rank = tensor.sizes().size(),
          .shape = tensor.sizes().data(),
          .strides = tensor.strides().data(),
          .access = access};
}

void* host_pointer(const void* address, size_t bytes) {
  void* host = nullptr;
  if (address != nullptr && bytes > 0) {
    check(hostnpuGetHostPointer(address, bytes, &host), "hostnpuGetHostPointer");
  }
  return host;
}

}  // namespace hostnpu::backend
