#include "torch/tensor/factories.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/_has_compatible_shallow_copy_type_native.h>
#include <ATen/ops/_lazy_clone_native.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include "acl/acl.h"
#include "torch/client/status.h"
#include "torch/compat.h"
#include "torch/device/allocator.h"
#include "torch/device/devices.h"
#include "torch/device/streams.h"
#include "torch/rules/modes.h"
#include "torch/tensor/uninitialized.h"

namespace hostnpu::backend {
namespace {

c10::Storage new_storage(size_t bytes, c10::DeviceIndex device) {
  return {c10::Storage::use_byte_size_t(), bytes, allocate(bytes, device), device_allocator(),
          /*resizable=*/true};
}

at::Tensor new_tensor(size_t bytes, c10::ScalarType dtype, c10::DeviceIndex device) {
  return at::detail::make_tensor<c10::TensorImpl>(
      new_storage(bytes, device), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
      c10::scalarTypeToTypeMeta(dtype));
}

// Null strides mean contiguous ones.
size_t bytes_needed(const at::Tensor& tensor, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                    int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  if (std::ranges::find(sizes, 0) != sizes.end()) return 0;
  return strides.data() == nullptr
             ? at::detail::computeStorageNbytesContiguous(sizes, tensor.itemsize(), offset)
             : at::detail::computeStorageNbytes(sizes, strides, tensor.itemsize(), offset);
}

void reserve(const c10::Storage& storage, size_t bytes) {
  if (bytes > storage.nbytes()) resize_storage(storage, bytes);
}

c10::DeviceIndex factory_device(std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
  return device ? device->index() : c10::DeviceIndex{-1};
}

at::Tensor empty_kernel(c10::IntArrayRef sizes, std::optional<c10::ScalarType> dtype,
                        std::optional<c10::Layout> /*layout*/, std::optional<c10::Device> device,
                        std::optional<bool> pin_memory, std::optional<c10::MemoryFormat> format) {
  // PyTorch's kernels pass on their input's format, which is not the user's doing. They leave
  // `pin_memory` unset, and a call from Python never does.
  if (pin_memory) check_memory_format("empty", format);
  at::Tensor result =
      empty(sizes, c10::dtype_or_default(dtype), factory_device(device, pin_memory));
  if (format && *format != c10::MemoryFormat::Contiguous && !ContiguousResults::active()) {
    result.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  }
  mark_uninitialized(result);
  return result;
}

at::Tensor empty_strided_kernel(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                                std::optional<c10::ScalarType> dtype,
                                std::optional<c10::Layout> /*layout*/,
                                std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  const c10::DeviceIndex index = factory_device(device, pin_memory);
  at::Tensor result = ContiguousResults::active()
                          ? empty(sizes, c10::dtype_or_default(dtype), index)
                          : empty_strided(sizes, strides, c10::dtype_or_default(dtype), index);
  mark_uninitialized(result);
  return result;
}

const at::Tensor& resize_kernel(const at::Tensor& self, c10::IntArrayRef sizes,
                                std::optional<c10::MemoryFormat> format) {
  TORCH_CHECK(format != c10::MemoryFormat::Preserve, "Unsupported memory format ", *format);
  const size_t old_bytes = self.storage().nbytes();
  backend::resize(self, sizes);
  mark_uninitialized(self, old_bytes);
  if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  return self;  // NOLINT(bugprone-return-const-ref-from-parameter): the operator's signature.
}

at::Tensor& set_storage_kernel(at::Tensor& self, c10::Storage storage, int64_t offset,
                               c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  // All that can fail comes first, so that a failure leaves the tensor as it was.
  if (strides.empty()) strides = {};
  TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
  if (!strides.empty()) at::native::checkAsStridedArgs(sizes, strides, offset);
  if (storage.device() == self.device())
    reserve(storage, bytes_needed(self, sizes, strides, offset));
  at::native::checkSetStorage(self, std::move(storage), offset, sizes, strides,
                              /*check_offset_in_bounds=*/false);

  c10::TensorImpl& impl = *self.unsafeGetTensorImpl();
  impl.set_storage_offset(offset);
  if (strides.empty()) {
    impl.set_sizes_contiguous(sizes);
  } else {
    impl.set_sizes_and_strides(sizes, strides);
  }
  return self;
}

at::Tensor& set_empty_kernel(at::Tensor& self) {
  return set_storage_kernel(self, new_storage(0, self.device().index()), 0, {0}, {});
}

// Without this, Module.to() replaces each parameter and tied weights come apart.
bool has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from) {
  const auto is_dense = [](const at::Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) && !tensor.is_meta();
  };
  return (is_dense(self) && is_dense(from)) ||
         at::native::_has_compatible_shallow_copy_type(self, from);
}

// The first write copies with the storage's allocator, whichever device is current by then.
at::Tensor lazy_clone(const at::Tensor& self) {
  self.storage().unsafeGetStorageImpl()->set_allocator(device_allocator(self.device().index()));
  return at::native::_lazy_clone(self);
}

void record_stream_kernel(at::Tensor& self, c10::Stream stream) {
  record_stream(self.storage().data_ptr(), stream);
}

}  // namespace

at::Tensor empty(c10::IntArrayRef sizes, c10::ScalarType dtype, c10::DeviceIndex device) {
  at::detail::check_size_nonnegative(sizes);
  const size_t bytes = at::detail::computeStorageNbytesContiguous(sizes, c10::elementSize(dtype));
  at::Tensor result = new_tensor(bytes, dtype, device);
  result.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  return result;
}

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides, c10::ScalarType dtype,
                         c10::DeviceIndex device) {
  at::detail::check_size_nonnegative(sizes);
  const size_t bytes = at::detail::computeStorageNbytes(sizes, strides, c10::elementSize(dtype));
  at::Tensor result = new_tensor(bytes, dtype, device);
  result.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  return result;
}

void resize(const at::Tensor& tensor, c10::IntArrayRef sizes) {
  // Even at equal sizes: the storage may have been shrunk under the tensor.
  const bool same = tensor.sizes() == sizes;
  reserve(tensor.storage(),
          bytes_needed(tensor, sizes, same ? tensor.strides() : c10::IntArrayRef(),
                       tensor.storage_offset()));
  if (!same) tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
}

void resize_storage(const c10::Storage& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceIndex device = storage.device().index();
  c10::DataPtr memory = allocate(bytes, device);
  if (const size_t kept = std::min(bytes, storage.nbytes()); kept > 0) {
    check(aclrtMemcpyAsync(memory.get(), bytes, storage.data(), kept, ACL_MEMCPY_DEVICE_TO_DEVICE,
                           current_stream(device)),
          "aclrtMemcpyAsync");
    record_stream(storage.data_ptr(), current_torch_stream(device));
  }
  carry_label(storage, memory);
  storage.set_data_ptr_noswap(std::move(memory));
  storage.set_nbytes(bytes);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", TORCH_FN(empty_kernel));
  library.impl("empty_strided", TORCH_FN(empty_strided_kernel));
  library.impl("resize_", TORCH_FN(resize_kernel));
  library.impl("set_", TORCH_FN(set_empty_kernel));
  library.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage_kernel));
  library.impl("_lazy_clone", TORCH_FN(lazy_clone));
  library.impl("record_stream", TORCH_FN(record_stream_kernel));
  library.impl("_has_compatible_shallow_copy_type", TORCH_FN(has_compatible_shallow_copy_type));

  // These only work on metadata, so PyTorch's own serve any device.
  library.impl("set_.source_Storage", TORCH_FN(at::native::set_));
  library.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
  library.impl("is_set_to", TORCH_FN(at::native::is_set_to));
  library.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  library.impl("view", TORCH_FN(at::native::view));
  library.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  library.impl("unfold", TORCH_FN(at::native::unfold));
  library.impl("view_as_real", TORCH_FN(at::native::view_as_real));
  library.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
}

}  // namespace hostnpu::backend
