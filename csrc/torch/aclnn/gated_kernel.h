// A native kernel behind its operator's Gate, with the host route for the calls that it lacks.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <atomic>

#include "torch/aclnn/native.h"
#include "torch/rules/gate.h"

namespace hostnpu::backend {

class GatedKernel final : public c10::OperatorKernel {
 public:
  GatedKernel(c10::OperatorHandle op, NativeKernel kernel)
      : op_(std::move(op)), kernel_(std::move(kernel)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack);

  // For arguments that are only borrowed.
  Results call(c10::DispatchKeySet keys, c10::ArrayRef<c10::IValue> arguments, Wanted wanted);

 private:
  void run(c10::DispatchKeySet keys, Admission admission, c10::ArrayRef<c10::IValue> arguments,
           Results& results, Wanted wanted) const;
  const Gate& gate();

  c10::OperatorHandle op_;
  NativeKernel kernel_;
  std::atomic<const Gate*> gate_ = nullptr;
};

}  // namespace hostnpu::backend
