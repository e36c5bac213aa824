// Decides which operators take the host route.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>
#include <unordered_set>

#include "torch/client/status.h"
#include "torch/host/decompositions.h"
#include "torch/host/foreign.h"
#include "torch/host/route.h"
#include "torch/rules/composites.h"
#include "torch/rules/gate.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

using c10::DispatchKey;
using torch::jit::Stack;

// Composite kernels that refuse an unknown device, or that read their tensors' memory themselves.
constexpr std::string_view kCpuOnlyComposites[] = {
    "convolution",
    "_convolution",
    "convolution_backward",
    "mkldnn_convolution",
    "_nnpack_spatial_convolution",
    "_grid_sampler_2d_cpu_fallback",
    "_grid_sampler_2d_cpu_fallback_backward",
    "mode",
    "kaiser_window",
    "range",
    "_linalg_check_errors",
    // A card computes these in float32 and rounds once. Their parts would each round.
    "binary_cross_entropy_with_logits",
    "hann_window",
    "hamming_window",
    "blackman_window",
    "bartlett_window",
};

// Composites of CPU quantisation, which would read device memory from the host. Some return
// tensors that own host objects, so the route cannot serve them.
constexpr std::string_view kRefusedPrefixes[] = {
    "fbgemm_",
    "choose_qparams_optimized",
    "_saturate_weight_to_fp16",
    "_wrapped_linear_prepack",
    "_wrapped_quantized_linear",
};

// Sparse kernels that only arrange tensors of indices and values, on whatever device.
// clang-format off
constexpr std::string_view kSparseStructure[] = {
    "_sparse_coo_tensor_with_dims", "_sparse_coo_tensor_with_dims_and_tensors",
    "empty", "empty_like", "clone", "copy", "copy_sparse_to_sparse", "zero", "zeros",
    "resize", "sparse_resize", "sparse_resize_and_clear", "resize_as_sparse",
    "sparse_dim", "dense_dim", "_dimI", "_dimV", "_nnz", "is_coalesced", "_coalesced",
    "indices", "_indices", "values", "_values", "crow_indices", "col_indices", "ccol_indices",
    "row_indices", "is_pinned", "_pin_memory",
};
// clang-format on

void route(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  Gate::of(op).pass(*stack, Gate::Callee::Kernel,
                    [&](Admission admission) { run_on_host(op, keys, admission.device, stack); });
}

void fall_back(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  // The CPU's kernel of a collective would hand it to another backend.
  TORCH_CHECK_NOT_IMPLEMENTED(op.operator_name().getNamespace() != "c10d", op.operator_name(),
                              ": hccl takes only dense tensors, but got one of the '",
                              keys.highestPriorityTypeId(), "' backend.",
                              error_line(ErrorCode::Unsupported));
  TORCH_CHECK_NOT_IMPLEMENTED(
      op.hasComputedKernelForDispatchKey(cpu_key(keys)), "Could not run '", op.operator_name(),
      "' with arguments from the '", keys.highestPriorityTypeId(),
      "' backend: it has no kernel for npu, and none for the CPU to fall back to.",
      error_line(ErrorCode::Unsupported));
  std::optional<CalledUnderAutocast> autocast;
  if (!c10::impl::tls_is_dispatch_key_excluded(DispatchKey::AutocastPrivateUse1))
    autocast.emplace();
  route(op, keys, stack);
}

void refuse(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "Could not run '", op.operator_name(),
                              "' on npu: it takes only CPU tensors.",
                              error_line(ErrorCode::Unsupported));
}

void arrange_sparse(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  c10::OptionalDeviceGuard guard;
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    if (argument.isDevice() && argument.toDevice().is_privateuseone()) {
      guard.reset_device(argument.toDevice());
    }
  }
  op.redispatchBoxed(c10::DispatchKeySet(cpu_key(keys)), stack);
}

// The dispatcher prefers a composite kernel to the fallback, so these operators have to be claimed
// by name.
//
// The functional form of a structured operator is left to its composite, which allocates on the
// device and calls the out= form: the capacity is checked first, and no result has to be copied.
// So is the in-place form when there are native kernels of that name for it to reach.
bool needs_claim(const c10::OperatorHandle& op, bool base_is_native) {
  const auto has = [&](DispatchKey key) { return op.hasKernelForDispatchKey(key); };
  if (is_among(kCpuOnlyComposites, base_name(op.operator_name()))) {
    return has(DispatchKey::CompositeExplicitAutograd);
  }
  if (!has(DispatchKey::CPU)) return false;
  if (has(DispatchKey::CompositeExplicitAutogradNonFunctional)) {
    if (op.schema().is_mutable()) return !base_is_native;
  }
  return has(DispatchKey::CompositeExplicitAutograd) || has(DispatchKey::CompositeImplicitAutograd);
}

std::vector<c10::OperatorHandle> aten_operators() {
  auto& dispatcher = c10::Dispatcher::singleton();
  std::vector<c10::OperatorHandle> operators;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (!is_aten(name)) continue;
    if (const auto op = dispatcher.findSchema(name)) operators.push_back(*op);
  }
  return operators;
}

template <c10::BoxedKernel::BoxedKernelFunction_withDispatchKeys* kernel>
void claim(torch::Library& library, const c10::OperatorHandle& op, DispatchKey key) {
  if (op.hasKernelForDispatchKey(key)) return;
  library.impl(c10::toString(op.operator_name()).c_str(),
               torch::dispatch(key, torch::CppFunction::makeFromBoxedFunction<kernel>()));
}

}  // namespace

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<fall_back>());
}

TORCH_LIBRARY_IMPL(_, SparsePrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<fall_back>());
}

TORCH_LIBRARY_IMPL(_, SparseCsrPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<fall_back>());
}

void register_host_route() {
  static auto& library =
      *new torch::Library(torch::Library::IMPL, "aten", std::nullopt, __FILE__, __LINE__);
  register_decompositions(library);

  const std::vector<c10::OperatorHandle> operators = aten_operators();
  std::unordered_set<std::string_view> native_bases;
  for (const c10::OperatorHandle& op : operators) {
    if (op.hasKernelForDispatchKey(DispatchKey::PrivateUse1)) {
      native_bases.insert(base_name(op.operator_name()));
    }
  }
  for (const c10::OperatorHandle& op : operators) {
    const std::string_view base = base_name(op.operator_name());
    if (std::ranges::any_of(kRefusedPrefixes, [&](auto one) { return base.starts_with(one); })) {
      claim<refuse>(library, op, DispatchKey::PrivateUse1);
    }
    if (needs_claim(op, native_bases.contains(base))) {
      claim<route>(library, op, DispatchKey::PrivateUse1);
    }
    watch_composite(library, op);
    for (const DispatchKey key :
         {DispatchKey::SparsePrivateUse1, DispatchKey::SparseCsrPrivateUse1}) {
      if (!op.hasKernelForDispatchKey(cpu_key(c10::DispatchKeySet(key)))) continue;
      if (is_among(kSparseStructure, base)) {
        claim<arrange_sparse>(library, op, key);
      } else {
        claim<route>(library, op, key);
      }
    }
  }
}

}  // namespace hostnpu::backend
