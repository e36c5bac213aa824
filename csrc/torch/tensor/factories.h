// Makes and resizes device tensors without the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>

namespace hostnpu::backend {

at::Tensor empty(c10::IntArrayRef sizes, c10::ScalarType dtype, c10::DeviceIndex device);

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides, c10::ScalarType dtype,
                         c10::DeviceIndex device);

// As Tensor::resize_: new sizes make the tensor contiguous, and the storage grows if it must.
void resize(const at::Tensor& tensor, c10::IntArrayRef sizes);

// Gives the storage exactly `bytes`, keeping what fits of its contents. Its views follow.
void resize_storage(const c10::Storage& storage, size_t bytes);

}  // namespace hostnpu::backend
