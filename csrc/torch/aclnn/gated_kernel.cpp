#include "torch/aclnn/gated_kernel.h"

#include "torch/host/route.h"
#include "torch/rules/boxed_tensors.h"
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

}  // namespace

void GatedKernel::operator()(const c10::OperatorHandle& /*op*/, c10::DispatchKeySet keys,
                             torch::jit::Stack* stack) {
  gate().pass(*stack, Gate::Callee::Kernel, [&](Admission admission) {
    const size_t count = op_.schema().arguments().size();
    Results results;
    run(keys, admission, torch::jit::last(*stack, count), results, Wanted::Results);
    replace_arguments(*stack, count, results);
  });
}

Results GatedKernel::call(c10::DispatchKeySet keys, c10::ArrayRef<c10::IValue> arguments,
                          Wanted wanted) {
  Results results;
  const auto compute = [&](Admission admission) {
    run(keys, admission, arguments, results, wanted);
    return std::span(results);
  };
  if (!gate().pass_unchanged(arguments, compute)) {
    run_on_copy(arguments, results, [&](torch::jit::Stack* stack) { (*this)(op_, keys, stack); });
  }
  return results;
}

void GatedKernel::run(c10::DispatchKeySet keys, Admission admission,
                      c10::ArrayRef<c10::IValue> arguments, Results& results, Wanted wanted) const {
  const auto take_host_route = [&] {
    run_on_copy(arguments, results,
                [&](torch::jit::Stack* stack) { run_on_host(op_, keys, admission.device, stack); });
  };
  // The rank that Mul and Fill refuse binds the program's calls, and not those of our kernels.
  if (admission.needs_host || (InsideKernel::active() && exceeds_operator_rank(arguments))) {
    return take_host_route();
  }
  try {
    const InsideKernel inside;
    repeat_or_run(this, arguments, results, [&] { kernel_(arguments, results); }, wanted);
  } catch (const NotNative&) {
    take_host_route();
  }
}

const Gate& GatedKernel::gate() {
  if (gate_.load(std::memory_order_acquire) == nullptr) gate_ = &Gate::of(op_);
  return *gate_;
}

}  // namespace hostnpu::backend
