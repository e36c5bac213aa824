// A collective whose operands are tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include "torch/client/status.h"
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

  // As `open_each` for outputs, which may have any dense layout. `unstage` then fills those that
  // are not contiguous, on the current stream.
  std::vector<Buffer> stage_each(const std::vector<at::Tensor>& outputs);
  void unstage() const;
  bool is_staged() const { return !staged_.empty(); }

  // A rule of the vendor's adapter, which outside strict mode is a finding.
  template <class Error = c10::Error>
  void require(bool condition, const std::string& reason, ErrorCode code) const {
    if (condition || tolerates(reason)) return;
    throw Error({__func__, __FILE__, __LINE__}, c10::str(name(), ": ", reason, error_line(code)));
  }

  const std::vector<at::Tensor>& tensors() const { return tensors_; }

 private:
  bool tolerates(const std::string& reason) const override;

  std::vector<at::Tensor> tensors_;
  std::vector<std::pair<at::Tensor, at::Tensor>> staged_;  // An output and its stand-in.
};

}  // namespace hostnpu::backend::hccl
