#include "torch/rules/composites.h"

#include <ATen/ops/_to_copy_native.h>
#include <ATen/ops/clone_native.h>
#include <ATen/ops/contiguous_native.h>
#include <ATen/ops/empty_like_native.h>
#include <ATen/ops/to_native.h>
#include <c10/core/InferenceMode.h>
#include <torch/library.h>

#include "torch/rules/bound_rule.h"
#include "torch/rules/formats.h"
#include "torch/rules/gate.h"
#include "torch/rules/modes.h"
#include "torch/rules/schema.h"
#include "torch/rules/tables.h"

namespace hostnpu::backend {
namespace {

using c10::DispatchKey;
using Format = std::optional<c10::MemoryFormat>;

// Autograd switches itself off for the kernel that it calls.
bool called_by_kernel() {
  return InsideKernel::active() ||
         (!c10::InferenceMode::is_enabled() &&
          c10::impl::tls_is_dispatch_key_excluded(DispatchKey::AutogradFunctionality));
}

at::Tensor to_dtype(const at::Tensor& self, c10::ScalarType dtype, bool non_blocking, bool copy,
                    Format format) {
  if (dtype == c10::kDouble && self.scalar_type() != c10::kDouble && !called_by_kernel() &&
      !tolerate("A conversion to float64 that names no device, such as .double(), gives float32 "
                "on a card. Convert on the CPU, or use float32.")) {
    TORCH_WARN_ONCE("Ascend devices do not support double dtype in a cast: the result is float32.");
    dtype = c10::kFloat;
  }
  return at::native::to(self, dtype, non_blocking, copy, format);
}

at::Tensor to_copy(const at::Tensor& self, std::optional<c10::ScalarType> dtype,
                   std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                   std::optional<bool> pin_memory, bool non_blocking, Format format) {
  check_memory_format("to", format);
  // The format that this asks `empty` for is judged by now. The rule on rank is still to come.
  std::optional<InsideKernel> inside;
  if (self.dim() <= kMaxOperatorRank) inside.emplace();
  at::Tensor result =
      at::native::_to_copy(self, dtype, layout, device, pin_memory, non_blocking, format);
  inherit_format(result, self);
  return result;
}

at::Tensor contiguous(const at::Tensor& self, c10::MemoryFormat format) {
  if (!is_channels_last(format) || self.is_contiguous_or_false(format)) {
    return at::native::contiguous(self, format);
  }
  if (!called_by_kernel()) check_memory_format("contiguous", format);
  const InsideKernel inside;  // The copy is a clone, whose rule is another.
  return at::native::contiguous(self, format);
}

at::Tensor clone(const at::Tensor& self, Format format) {
  if (is_channels_last(format) && !InsideKernel::active() &&
      !tolerate("clone() ignores the memory format channels_last on a card, and silently gives a "
                "contiguous tensor.")) {
    format = c10::MemoryFormat::Contiguous;
  }
  at::Tensor result = at::native::clone(self, format);
  if (!self.is_view() || self.sizes() == self._base().sizes()) inherit_format(result, self);
  return result;
}

at::Tensor empty_like(const at::Tensor& self, std::optional<c10::ScalarType> dtype,
                      std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                      std::optional<bool> pin_memory, Format format) {
  at::Tensor result = at::native::empty_like(self, dtype, layout, device, pin_memory, format);
  if (!InsideKernel::active()) inherit_format(result, self);
  return result;
}

template <DispatchKey kComposite>
void run_whole(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  Gate::of(op).pass(*stack, Gate::Callee::Composite, [&](Admission /*admission*/) {
    const InsideKernel inside;
    // A structured operator allocates its results, and then calls its out= form.
    std::optional<ContiguousResults> contiguous;
    if (kComposite == DispatchKey::CompositeExplicitAutogradNonFunctional) contiguous.emplace();
    op.callBoxedForDispatchKey(kComposite, *stack);
  });
}

bool is_whole_on_card(const c10::OperatorHandle& op) {
  const auto& arguments = op.schema().arguments();
  if (is_view(op.schema()) || only_copies(base_name(op.operator_name())) ||
      std::ranges::none_of(arguments,
                           [](const auto& each) { return holds_tensors(*each.type()); })) {
    return false;
  }
  return adapter_has(op) || has_flag(op, &CallRule::whole);
}

template <DispatchKey kComposite>
void watch(torch::Library& aten, const c10::OperatorHandle& op, DispatchKey key) {
  aten.impl(
      c10::toString(op.operator_name()).c_str(),
      torch::dispatch(key, torch::CppFunction::makeFromBoxedFunction<run_whole<kComposite>>()));
}

}  // namespace

// An implicit composite has no derivative of its own, so it has to be taken apart above autograd.
// The device's own key serves it when autograd is skipped, as in inference mode.
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl("to.dtype", TORCH_FN(to_dtype));
  library.impl("contiguous", TORCH_FN(contiguous));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("to.dtype", TORCH_FN(to_dtype));
  library.impl("contiguous", TORCH_FN(contiguous));
  library.impl("_to_copy", TORCH_FN(to_copy));
  library.impl("clone", TORCH_FN(clone));
  library.impl("empty_like", TORCH_FN(empty_like));
}

void watch_composite(torch::Library& aten, const c10::OperatorHandle& op) {
  if (op.hasKernelForDispatchKey(DispatchKey::PrivateUse1) || !is_whole_on_card(op)) return;
  if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd)) {
    watch<DispatchKey::CompositeImplicitAutograd>(aten, op, DispatchKey::AutogradPrivateUse1);
    watch<DispatchKey::CompositeImplicitAutograd>(aten, op, DispatchKey::PrivateUse1);
  } else if (op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd)) {
    watch<DispatchKey::CompositeExplicitAutograd>(aten, op, DispatchKey::PrivateUse1);
  } else if (op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional)) {
    watch<DispatchKey::CompositeExplicitAutogradNonFunctional>(aten, op, DispatchKey::PrivateUse1);
  }
}

}  // namespace hostnpu::backend
