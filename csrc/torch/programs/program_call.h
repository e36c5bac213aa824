// One call of a host program: its arguments, and how its results reach the outputs.
#pragma once

#include <string>

#include "bridge/host_module.h"
#include "torch/programs/program.h"
#include "torch/programs/values.h"

namespace hostnpu::programs {

class ProgramCall final : public bridge::HostCall {
 public:
  ProgramCall(const Program& program, bridge::Argument::List arguments,
              std::vector<bridge::HostTensor> tensors)
      : program_(program), arguments_(std::move(arguments)), tensors_(std::move(tensors)) {}

  // PyTorch's kernels have no first phase. So this runs the program on tensors of its own, once for
  // each kind of call, and throws if it fails in a way that does not depend on what they hold.
  void rehearse() const;

  std::vector<size_t> resized_slots() const override;
  std::vector<bridge::Resize> run(std::span<std::byte* const> hosts) const override;

 private:
  using Tensors = std::vector<at::Tensor>;

  std::string signature() const;
  std::vector<bridge::Resize> run_on(const Tensors& tensors) const;
  Value load(const bridge::Argument& argument, const Tensors& tensors) const;
  void store(const Value& result, size_t slot, const at::Tensor& output) const;

  const Program& program_;
  bridge::Argument::List arguments_;
  std::vector<bridge::HostTensor> tensors_;
};

}  // namespace hostnpu::programs
