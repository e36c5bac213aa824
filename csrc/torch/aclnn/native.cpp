#include "torch/aclnn/native.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <atomic>

#include "torch/host/route.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/gate.h"
#include "torch/rules/modes.h"

namespace hostnpu::backend {
namespace {

bool exceeds_operator_rank(c10::ArrayRef<c10::IValue> arguments) {
  bool exceeds = false;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument,
                    [&](const at::Tensor& tensor) { exceeds |= tensor.dim() > kMaxOperatorRank; });
  }
  return exceeds;
}

class GatedKernel final : public c10::OperatorKernel {
 public:
  explicit GatedKernel(NativeKernel kernel) : kernel_(std::move(kernel)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) {
    gate(op).pass(*stack, Gate::Callee::Kernel,
                  [&](Admission admission) { run(op, keys, admission, stack); });
  }

 private:
  void run(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Admission admission,
           torch::jit::Stack* stack) const {
    const size_t count = op.schema().arguments().size();
    const auto arguments = torch::jit::last(*stack, count);
    const auto [device, needs_host] = admission;
    // The rank that Mul and Fill refuse binds the program's calls, and not those of our kernels.
    if (needs_host || (InsideKernel::active() && exceeds_operator_rank(arguments))) {
      return run_on_host(op, keys, device, stack);
    }
    Results results;
    try {
      const InsideKernel inside;
      repeat_or_run(this, arguments, results, [&] { kernel_(arguments, results); });
    } catch (const NotNative&) {
      return run_on_host(op, keys, device, stack);
    }
    torch::jit::drop(*stack, count);
    for (c10::IValue& result : results) stack->push_back(std::move(result));
  }

  const Gate& gate(const c10::OperatorHandle& op) {
    if (gate_.load(std::memory_order_acquire) == nullptr) gate_ = &Gate::of(op);
    return *gate_;
  }

  NativeKernel kernel_;
  std::atomic<const Gate*> gate_ = nullptr;
};

}  // namespace

void register_kernel(const char* name, NativeKernel kernel) {
  // Never destroyed, so that the kernels still serve threads that run during exit.
  static auto* const library = new torch::Library(
      torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  library->impl(name, torch::CppFunction::makeFromBoxedFunctor(
                          std::make_unique<GatedKernel>(std::move(kernel))));
}

}  // namespace hostnpu::backend
