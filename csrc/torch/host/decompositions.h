// Operators that PyTorch calls on an accelerator, where no CPU kernel can stand in.
#pragma once

namespace torch {
class Library;
}

namespace hostnpu::backend {

// Adds kernels written from other operators, for those that have no native one.
void register_decompositions(torch::Library& aten);

}  // namespace hostnpu::backend
