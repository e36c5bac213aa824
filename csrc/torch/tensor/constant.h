// Small values that a call brings from the host.
#pragma once

#include <ATen/core/Tensor.h>

namespace hostnpu::backend {

// A contiguous copy of a CPU tensor. Its bytes travel with the task, so unlike `to` this does not
// wait for the stream.
at::Tensor upload_constant(const at::Tensor& values, c10::DeviceIndex device);

}  // namespace hostnpu::backend
