// torch.autocast("npu"). torch_npu follows CUDA's policy, for fewer operators. So the lists are
// PyTorch's own, less what the adapter does not register.
//
// The kernels are boxed, one for each policy: PyTorch's typed wrappers take half a minute to
// compile.
#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <span>

#include "torch/rules/boxed_tensors.h"
#include "torch/rules/tables.h"

namespace hostnpu::backend {
namespace {

using torch::jit::Stack;

constexpr c10::DeviceType kDevice = c10::DeviceType::PrivateUse1;

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a name and its overload are joined on purpose.
#define HOSTNPU_NAME(name, ...) #name __VA_OPT__("." #__VA_ARGS__),
constexpr const char* kLowerPrecision[] = {AT_FORALL_LOWER_PRECISION_FP(HOSTNPU_NAME)};
constexpr const char* kFloat[] = {AT_FORALL_FP32(HOSTNPU_NAME)};
constexpr const char* kFloatUnlessGiven[] = {AT_FORALL_FP32_SET_OPT_DTYPE(HOSTNPU_NAME)};
constexpr const char* kWidest[] = {AT_FORALL_PROMOTE(HOSTNPU_NAME)};
#undef HOSTNPU_NAME
// NOLINTEND(bugprone-suspicious-missing-comma)

std::span<c10::IValue> arguments_of(const c10::OperatorHandle& op, Stack& stack) {
  return std::span(stack).last(op.schema().arguments().size());
}

void call_in(c10::ScalarType dtype, const c10::OperatorHandle& op, Stack& stack) {
  for (c10::IValue& argument : arguments_of(op, stack)) {
    argument = map_tensors(argument, [&](const at::Tensor& tensor) {
      return at::autocast::cached_cast(dtype, tensor, kDevice);
    });
  }
  op.callBoxed(stack);
}

void in_lower_precision(const c10::OperatorHandle& op, Stack& stack) {
  call_in(at::autocast::get_autocast_dtype(kDevice), op, stack);
}

void in_float(const c10::OperatorHandle& op, Stack& stack) { call_in(c10::kFloat, op, stack); }

void in_widest(const c10::OperatorHandle& op, Stack& stack) {
  c10::ScalarType widest = at::autocast::get_autocast_dtype(kDevice);
  for (const c10::IValue& argument : arguments_of(op, stack)) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      widest = at::autocast::prioritize(widest, tensor, kDevice);
    });
  }
  call_in(widest, op, stack);
}

// The operator converts for itself. Its last argument is the optional dtype.
void in_float_unless_given(const c10::OperatorHandle& op, Stack& stack) {
  if (stack.back().isNone() &&
      at::autocast::is_eligible(arguments_of(op, stack)[0].toTensor(), kDevice)) {
    stack.back() = c10::kFloat;
  }
  op.callBoxed(stack);
}

void refuse_binary_cross_entropy(const c10::OperatorHandle& /*op*/, Stack& /*stack*/) {
  TORCH_CHECK(false,
              "binary_cross_entropy and BCELoss are unsafe to autocast: their gradients overflow "
              "in half precision. Use binary_cross_entropy_with_logits or BCEWithLogitsLoss.");
}

template <void (*kPolicy)(const c10::OperatorHandle&, Stack&)>
void without_autocast(const c10::OperatorHandle& op, Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard guard(c10::DispatchKey::AutocastPrivateUse1);
  kPolicy(op, *stack);
}

template <void (*kPolicy)(const c10::OperatorHandle&, Stack&)>
void assign(torch::Library& library, c10::ArrayRef<const char*> names) {
  for (const char* name : names) {
    if (!adapter_autocasts(name)) continue;
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<without_autocast<kPolicy>>());
  }
}

}  // namespace

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, library) {
  assign<in_lower_precision>(library, kLowerPrecision);
  assign<in_float>(library, kFloat);
  assign<in_float>(library, {"norm.Scalar", "norm.ScalarOpt_dim"});
  assign<in_float_unless_given>(library, kFloatUnlessGiven);
  assign<in_widest>(library, kWidest);
  assign<refuse_binary_cross_entropy>(library, {"binary_cross_entropy"});
}

}  // namespace hostnpu::backend
