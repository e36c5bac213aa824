#include "torch/rules/placement.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include "torch/client/status.h"
#include "torch/rules/schema.h"
#include "torch/rules/tables.h"

namespace hostnpu::backend {
namespace {

struct Exception {
  std::string_view family;
  std::string_view argument;  // Empty for all of them.
  Placement placement;
};

// What PyTorch accepts on CUDA, apart from the rule for elementwise operators.
constexpr Exception kExceptions[] = {
    {"copy", "", Placement::Anywhere},
    {"_copy_from", "", Placement::Anywhere},
    {"fill", "value", Placement::DeviceOrScalar},
    {"masked_fill", "value", Placement::DeviceOrScalar},
    {"masked_fill", "mask", Placement::Device},
    {"index_fill", "value", Placement::DeviceOrScalar},
    {"index", "indices", Placement::DeviceOrCpu},
    {"_unsafe_index", "indices", Placement::DeviceOrCpu},
    {"index_put", "indices", Placement::DeviceOrCpu},
    {"index_put", "values", Placement::DeviceOrScalar},
    {"_index_put_impl", "indices", Placement::DeviceOrCpu},
    {"_index_put_impl", "values", Placement::DeviceOrScalar},
    {"bernoulli", "p", Placement::DeviceOrScalar},
    {"_ctc_loss", "input_lengths", Placement::DeviceOrCpu},
    {"_ctc_loss", "target_lengths", Placement::DeviceOrCpu},
    {"_ctc_loss_backward", "input_lengths", Placement::DeviceOrCpu},
    {"_ctc_loss_backward", "target_lengths", Placement::DeviceOrCpu},
    {"_fused_adam", "lr", Placement::DeviceOrCpu},
    {"_fused_adamw", "lr", Placement::DeviceOrCpu},
    {"_fused_adagrad", "lr", Placement::DeviceOrCpu},
    {"_fused_sgd", "lr", Placement::DeviceOrCpu},
};

constexpr std::string_view kUntaggedElementwise[] = {"floor_divide", "rsub", "__ilshift__",
                                                     "__irshift__"};

// PyTorch leaves the tag off some in-place and out= forms, so the functional one is asked too.
bool is_elementwise(const c10::OperatorHandle& op) {
  const std::string_view family = base_name(op.operator_name());
  if (op.hasTag(at::Tag::pointwise) || std::ranges::count(kUntaggedElementwise, family) > 0) {
    return true;
  }
  return std::ranges::any_of(std::array{"", "Tensor", "self"}, [&](const char* overload) {
    const auto form =
        c10::Dispatcher::singleton().findSchema({c10::str("aten::", family), overload});
    return form && form->hasTag(at::Tag::pointwise);
  });
}

}  // namespace

std::optional<size_t> leading_operand(const c10::OperatorHandle& op) {
  if (!falls_back(op) || op.schema().is_mutable()) return std::nullopt;
  const std::vector<c10::Argument>& arguments = op.schema().arguments();
  for (const c10::TypePtr& type :
       {c10::TypePtr(c10::TensorType::get()), c10::TypePtr(c10::ListType::ofTensors())}) {
    for (size_t position = 0; position < arguments.size(); ++position) {
      if (*arguments[position].type() == *type) return position;
    }
  }
  return std::nullopt;
}

Placement placement_of(const c10::OperatorHandle& op, const c10::Argument& argument) {
  const std::string_view family = base_name(op.operator_name());
  // Their lists may span devices, and each step of the loop is checked in its turn.
  if (family.starts_with("_foreach_")) return Placement::Anywhere;
  const bool is_first = &argument == op.schema().arguments().data();
  const bool must_stay = is_first && is_aten(op.operator_name()) && !leading_operand(op);
  if (falls_back(op) && !is_written(argument) && !must_stay) return Placement::DeviceOrCpu;
  for (const Exception& exception : kExceptions) {
    if (exception.family == family &&
        (exception.argument.empty() || exception.argument == argument.name())) {
      return exception.placement;
    }
  }
  return is_elementwise(op) && !is_written(argument) ? Placement::DeviceOrScalar
                                                     : Placement::Device;
}

void refuse_device(const c10::OperatorHandle& op, const c10::Argument& argument, c10::Device found,
                   c10::Device expected) {
  // Elementwise operators are exempt from PyTorch's generated check, and reach torch_npu's own.
  const c10::OperatorName& name = op.operator_name();
  TORCH_CHECK(!is_elementwise(op),
              "Expected all tensors to be on the same device. Expected NPU tensor on ", expected,
              " for argument ", argument.name(), " of ", name.name, ", but it is on ", found, ".",
              error_line(ErrorCode::OperatorType));
  TORCH_CHECK(false, "Expected all tensors to be on the same device, but got ", argument.name(),
              " is on ", found, ", different from other tensors on ", expected,
              " (when checking argument in method wrapper_NPU_", name.overload_name, "_",
              name.name.substr(name.name.rfind(':') + 1), ")");
}

}  // namespace hostnpu::backend
