// The memory that a strided tensor covers, in the runtime's terms.
#pragma once

#include <ATen/core/Tensor.h>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// The bytes from the first element to the end of the last.
size_t extent(const at::Tensor& tensor);

// The runtime knows only segments, so it could not tell a neighbour's block from the tensor's.
void check_within_storage(const at::Tensor& tensor);

// Points into the tensor's sizes and strides. Any access but a read unshares a copy-on-write
// storage.
hostnpuOperand operand_of(const at::Tensor& tensor, hostnpuAccess access);

// The host's mapping of a range of device memory. Null for an empty one.
void* host_pointer(const void* address, size_t bytes);

}  // namespace hostnpu::backend
