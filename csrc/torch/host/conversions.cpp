#include "torch/host/conversions.h"

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "torch/device/chip.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/modes.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

using torch::jit::Stack;

// Half types are computed in float32 and rounded once, as on a card. The CPU's own half kernels
// often round as they go, or are missing. A star ends a prefix.
// clang-format off
// These move, choose or compare values.
constexpr std::string_view kMoving[] = {
    "cat", "_cat", "stack", "_stack", "_chunk_cat", "flip", "roll", "tril", "triu", "eye", "fill",
    "zero", "index", "_unsafe_index", "index_select", "index_copy", "index_fill", "gather", "take",
    "masked_select", "masked_fill", "masked_scatter", "nonzero*", "count_nonzero", "equal", "isin",
    "sort", "topk", "kthvalue", "median", "nanmedian", "mode", "max", "min", "amax", "amin", "aminmax",
    "argmax", "argmin", "all", "any", "_cummax_helper", "_cummin_helper", "_unique*", "unique*",
    "searchsorted", "bucketize", "channel_shuffle", "native_channel_shuffle", "pixel_*", "im2col",
    "_assert_async", "_functional_assert_async", "nextafter", "complex",
    // These change a layout.
    "resize*", "_resize*", "set*", "_to_sparse*", "_sparse*", "_efficientzerotensor", "empty*",
};

// These compute in float32 by themselves, and keep state or results in it.
constexpr std::string_view kWideInside[] = {
    "native_batch_norm*", "batch_norm*", "_fused*", "_amp_*",
    "_foreach_*", "_scaled_*", "_weight_*", "_dyn_quant*", "_embedding_bag*", "fake_quantize*",
    "_fake_quantize*", "quantize*", "mkldnn_rnn*",
};

// These only move values, unless an argument asks them to accumulate.
constexpr std::string_view kScatters[] = {"index_put", "_index_put_impl", "put", "scatter"};

// The CPU's other pointwise and random kernels compute in float32 by themselves.
constexpr std::string_view kPointwiseToWiden[] = {
    "polygamma", "round", "rrelu_with_noise*", "special_*", "logit*", "tanh_backward",
    "sigmoid_backward", "xlogy", "fmod", "_add_relu",
};
// clang-format on

void run_unchanged(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  op.redispatchBoxed(keys, &stack);
}

// Runs the kernel with `wide` copies of the arguments that are `narrow`, and converts back what it
// wrote or returned.
void run_widened(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack,
                 c10::ScalarType narrow, c10::ScalarType wide) {
  std::vector<std::pair<at::Tensor, at::Tensor>> written;  // Each copy and its original.
  for (size_t position = 0; position < stack.size(); ++position) {
    stack[position] = map_tensors(stack[position], [&](const at::Tensor& tensor) {
      if (tensor.scalar_type() != narrow) return tensor;
      at::Tensor copy = tensor.to(wide);
      if (is_written(op.schema().arguments()[position])) written.emplace_back(copy, tensor);
      return copy;
    });
  }
  op.redispatchBoxed(keys, &stack);
  for (const auto& [copy, original] : written) original.resize_(copy.sizes()).copy_(copy);
  for (c10::IValue& value : stack) {
    value = map_tensors(value, [&](const at::Tensor& result) {
      for (const auto& [copy, original] : written) {
        if (result.is_same(copy)) return original;
      }
      return result.scalar_type() == wide ? result.to(narrow) : result;
    });
  }
}

bool is_dtype(const c10::Argument& argument) { return argument.name().ends_with("dtype"); }

// The half type of every floating tensor and dtype argument, if they all have the same one.
std::optional<c10::ScalarType> only_half_type(const c10::FunctionSchema& schema,
                                              const Stack& stack) {
  std::optional<c10::ScalarType> found;
  bool is_only = true;
  const auto note = [&](c10::ScalarType dtype) {
    if (!c10::isFloatingType(dtype) && !c10::isComplexType(dtype)) return;
    is_only &= (dtype == c10::kHalf || dtype == c10::kBFloat16) && found.value_or(dtype) == dtype;
    found = dtype;
  };
  for (size_t position = 0; position < stack.size() && is_only; ++position) {
    const c10::IValue& value = stack[position];
    if (value.isInt() && is_dtype(schema.arguments()[position])) note(value.toScalarType());
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      is_only &= tensor.layout() == c10::kStrided && !tensor._is_zerotensor();
      if (!tensor.unsafeGetTensorImpl()->is_wrapped_number()) note(tensor.scalar_type());
    });
  }
  return is_only ? found : std::nullopt;
}

void half_as_float(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  const std::optional<c10::ScalarType> half = only_half_type(op.schema(), stack);
  if (!half) return run_unchanged(op, keys, stack);
  for (size_t position = 0; position < stack.size(); ++position) {
    c10::IValue& value = stack[position];
    const bool names_dtype = value.isInt() && is_dtype(op.schema().arguments()[position]);
    if (names_dtype && value.toScalarType() == *half) value = c10::kFloat;
  }
  run_widened(op, keys, stack, *half, c10::kFloat);
}

void scatter_or_accumulate(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  const auto flag = op.schema().argumentIndexWithName("accumulate");
  const bool accumulates =
      flag ? stack[*flag].toBool() : op.schema().argumentIndexWithName("reduce").has_value();
  (accumulates ? half_as_float : run_unchanged)(op, keys, stack);
}

// Tries the kernel on copies, until it has once worked in this dtype.
bool cpu_lacks(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack copy,
               c10::ScalarType half) {
  std::atomic<bool>& works = (*per_operator(op, [] {
    return std::make_unique<std::array<std::atomic<bool>, 2>>();
  }))[half == c10::kHalf ? 0 : 1];
  if (works) return false;
  for (c10::IValue& value : copy) {
    value = value.isGenerator() ? value.toGenerator().clone()
                                : map_tensors(value, [](const at::Tensor& x) { return x.clone(); });
  }
  try {
    run_unchanged(op, keys, copy);
  } catch (const c10::Error&) {
    return true;
  }
  works = true;
  return false;
}

// (self, bins, min, max)
void widened_histc(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  const c10::ScalarType dtype = stack[0].toTensor().scalar_type();
  if (!c10::isIntegralType(dtype, /*includeBool=*/false)) return half_as_float(op, keys, stack);
  run_widened(op, keys, stack, dtype, c10::kDouble);
}

// (self, dim, half_to_float)
void softmax_to_float(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  if (stack[2].toBool() && c10::isReducedFloatingType(stack[0].toTensor().scalar_type())) {
    stack[0] = stack[0].toTensor().to(c10::kFloat);
    stack[2] = false;
  }
  run_unchanged(op, keys, stack);
}

// (grad_output, output, dim, input_dtype)
void softmax_backward_to_half(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                              Stack& stack) {
  const c10::ScalarType input_dtype = stack[3].toScalarType();
  if (stack[0].toTensor().scalar_type() != c10::kFloat ||
      !c10::isReducedFloatingType(input_dtype)) {
    return run_unchanged(op, keys, stack);
  }
  stack[3] = c10::kFloat;
  run_widened(op, keys, stack, input_dtype, c10::kFloat);
}

// (self, other, reduce). The kernel keeps the indices that its backward reads only if an argument
// requires a gradient, which an alias never does.
void sparse_reduce_with_indices(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                                Stack& stack) {
  const at::Tensor other = stack[1].toTensor();
  if (other.is_floating_point() && !other.is_inference()) {
    stack[1] = other.detach().set_requires_grad(true);
  }
  const c10::AutoGradMode enabled(true);
  run_unchanged(op, keys, stack);
}

}  // namespace

void run_as_fallback(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack,
                     HostKernel kernel) {
  const std::optional<c10::ScalarType> half = only_half_type(op.schema(), stack);
  if (!half) return kernel(op, keys, stack);
  if (chip_info().strict) return run_unchanged(op, keys, stack);
  const bool lacks = cpu_lacks(op, keys, stack, *half);
  kernel(op, keys, stack);
  if (!lacks) return;
  report(HOSTNPU_FINDING_CHIP,
         c10::str(op.operator_name().name, " fails on ", chip_info().soc, " in ", *half,
                  ": it runs on the CPU, whose kernel lacks that dtype. Use float32."));
}

bool only_moves_values(std::string_view base) {
  return is_among(kMoving, base) || is_among(kScatters, base) || base == "where";
}

HostKernel host_kernel(const c10::OperatorHandle& op) {
  const std::string_view name = base_name(op.operator_name());
  if (name == "histc") return widened_histc;
  if (name == "_sparse_mm_reduce_impl") return sparse_reduce_with_indices;
  if (name == "_softmax" || name == "_log_softmax") return softmax_to_float;
  if (name == "_softmax_backward_data" || name == "_log_softmax_backward_data") {
    return softmax_backward_to_half;
  }
  if (is_among(kScatters, name)) return scatter_or_accumulate;
  const bool widens_itself =
      op.hasTag(at::Tag::pointwise) || op.hasTag(at::Tag::nondeterministic_seeded);
  const bool widens = is_among(kPointwiseToWiden, name) ||
                      (!widens_itself && !is_among(kMoving, name) && !is_among(kWideInside, name));
  return widens && !is_view(op.schema()) ? half_as_float : run_unchanged;
}

}  // namespace hostnpu::backend
