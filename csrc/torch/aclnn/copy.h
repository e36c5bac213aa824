// Copies and conversions within one device.
#pragma once

#include <ATen/core/Tensor.h>

namespace hostnpu::backend {

// Tensor::copy_ for two tensors on one device: any strides and dtypes, broadcasting, and conjugate
// and negative views. A change of dtype is aclnnCast, and anything else aclnnInplaceCopy.
void copy_on_device(const at::Tensor& destination, const at::Tensor& source);

// `tensor` in `dtype` on `device`: itself if it is that already. It may be a 0-dim CPU tensor.
at::Tensor converted(const at::Tensor& tensor, c10::ScalarType dtype, c10::Device device);

}  // namespace hostnpu::backend
