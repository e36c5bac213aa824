// A collective whose operands are tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include "torch/collectives/collective.h"

namespace hostnpu::backend::hccl {

class TensorCollective final : public Collective {
 public:
  using Collective::Collective;

  // These add an operand, and return the host memory behind it.
  Buffer read(const at::Tensor& tensor) { return open(tensor, HOSTNPU_ACCESS_READ); }
  Buffer write(const at::Tensor& tensor) { return open(tensor, HOSTNPU_ACCESS_WRITE); }
  Buffer update(const at::Tensor& tensor) { return open(tensor, HOSTNPU_ACCESS_READ_WRITE); }
  Buffer open(const at::Tensor& tensor, hostnpuAccess access);

  // These give one buffer for each rank.
  std::vector<Buffer> open_each(const std::vector<at::Tensor>& tensors, hostnpuAccess access);
  std::vector<Buffer> split_rows(const at::Tensor& tensor, hostnpuAccess access,
                                 c10::IntArrayRef rows);

  const std::vector<at::Tensor>& tensors() const { return tensors_; }

 private:
  bool tolerates(c10::ScalarType dtype) const override;

  std::vector<at::Tensor> tensors_;
};

}  // namespace hostnpu::backend::hccl
