// Makes a read of memory that was never written easy to see.
#pragma once

#include <ATen/core/Tensor.h>

namespace hostnpu::backend {

// torch.utils.deterministic.fill_uninitialized_memory is true by default, but a card follows it
// only once the program has assigned it.
void set_fills_uninitialized(bool fills);

// Whether that holds, and algorithms are deterministic.
bool marks_uninitialized();

// If so, fills the storage from `first_byte` on with NaN or the
// largest integer.
void mark_uninitialized(const at::Tensor& tensor, size_t first_byte = 0);

}  // namespace hostnpu::backend
