#pragma once

#include <ATen/core/Tensor.h>

namespace hostnpu::backend {

// A mask for a tensor of `shape` and `dtype`, drawn from the device's generator: one bit
// for each element in row-major order, least significant first. A bit is 0, for dropped, with
// probability `p`.
at::Tensor dropout_mask(c10::IntArrayRef shape, double p, c10::ScalarType dtype,
                        c10::DeviceIndex device);

}  // namespace hostnpu::backend
