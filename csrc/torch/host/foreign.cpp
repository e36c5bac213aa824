#include "torch/host/foreign.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/graph_task.h>

#include "torch/device/chip.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

using torch::jit::Stack;

bool is_half(c10::ScalarType dtype) { return dtype == c10::kHalf || dtype == c10::kBFloat16; }

struct FloatingTypes {
  std::optional<c10::ScalarType> first;
  std::optional<c10::ScalarType> half;
  bool are_mixed = false;

  explicit FloatingTypes(const Stack& arguments) {
    for (const c10::IValue& argument : arguments) {
      for_each_tensor(argument, [&](const at::Tensor& tensor) {
        if (!tensor.is_floating_point()) return;
        const c10::ScalarType dtype = tensor.scalar_type();
        are_mixed |= first.value_or(dtype) != dtype;
        first = first.value_or(dtype);
        if (is_half(dtype)) half = dtype;
      });
    }
  }
};

// Libraries register their casts for CUDA's autocast and not for this device's. So a kernel meets
// mixed dtypes here that it would not meet there, and later its gradient's kernel does.
bool may_come_from_autocast() {
  return CalledUnderAutocast::active() || torch::autograd::get_current_graph_task_id() != -1;
}

// PyTorch's checks throw the first, and those of its stable ABI the second. Python's error stays
// pending in the interpreter, so its kernel cannot be called again.
bool is_from_cpp(const std::exception& error) {
  return dynamic_cast<const c10::Error*>(&error) != nullptr ||
         dynamic_cast<const std::runtime_error*>(&error) != nullptr;
}

// A failed call leaves `arguments` as they were.
Stack call_on_copies(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                     const Stack& arguments, bool widens) {
  std::vector<std::pair<at::Tensor, at::Tensor>> written;  // Each copy and its original.
  Stack stack;
  for (size_t position = 0; position < arguments.size(); ++position) {
    stack.push_back(map_tensors(arguments[position], [&](const at::Tensor& tensor) {
      at::Tensor copy =
          widens && is_half(tensor.scalar_type()) ? tensor.to(c10::kFloat) : tensor.clone();
      if (is_written(op.schema().arguments()[position])) written.emplace_back(copy, tensor);
      return copy;
    }));
  }
  op.redispatchBoxed(keys, &stack);
  for (const auto& [copy, original] : written) {
    if (original.sizes() != copy.sizes()) original.resize_(copy.sizes());
    original.copy_(copy);
  }
  const c10::ScalarType narrow = FloatingTypes(arguments).first.value_or(c10::kFloat);
  for (c10::IValue& value : stack) {
    value = map_tensors(value, [&](const at::Tensor& result) {
      for (const auto& [copy, original] : written) {
        if (result.is_same(copy)) return original;
      }
      return widens && result.scalar_type() == c10::kFloat ? result.to(c10::kCPU, narrow)
                                                           : result.cpu();
    });
  }
  return stack;
}

}  // namespace

void run_foreign(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack& stack) {
  const FloatingTypes types(stack);
  try {
    stack = call_on_copies(op, keys, stack, /*widens=*/false);
  } catch (const std::exception& error) {
    if (chip_info().strict || !types.half || !is_from_cpp(error) ||
        (types.are_mixed && !may_come_from_autocast()))
      throw;
    stack = call_on_copies(op, keys, stack, /*widens=*/true);
    report(HOSTNPU_FINDING_CHIP,
           c10::str(op.operator_name().name, " fails on ", chip_info().soc, " in ", *types.half,
                    types.are_mixed ? " mixed with other dtypes" : "",
                    ": it runs on the CPU, whose kernel refuses that, and autocast does not cast "
                    "for it. Use float32."));
  }
}

}  // namespace hostnpu::backend
