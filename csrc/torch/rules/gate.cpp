#include "torch/rules/gate.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include "torch/device/streams.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/chip_rules.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/placement.h"

namespace hostnpu::backend {
namespace {

bool holds_tensors(const c10::Type& type) {
  return type.kind() == c10::TypeKind::TensorType ||
         std::ranges::any_of(type.containedTypes(),
                             [](const c10::TypePtr& inner) { return holds_tensors(*inner); });
}

// For a call that has no tensor on the device.
c10::DeviceIndex requested_device(c10::ArrayRef<c10::IValue> arguments) {
  for (const c10::IValue& argument : arguments) {
    if (argument.isDevice() && argument.toDevice().is_privateuseone()) {
      return current_torch_stream(argument.toDevice().index()).device_index();
    }
  }
  return current_torch_stream(-1).device_index();
}

}  // namespace

struct TensorArgument {
  size_t position;
  Placement placement;
};

struct Gate::Checks {
  c10::OperatorHandle op;
  const ChipRules& rules;
  std::vector<TensorArgument> tensors;
};

Gate::Gate(const c10::OperatorHandle& op) {
  std::vector<TensorArgument> tensors;
  const std::vector<c10::Argument>& arguments = op.schema().arguments();
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (holds_tensors(*arguments[position].type())) {
      tensors.push_back({position, placement_of(op, arguments[position])});
    }
  }
  checks_ = std::make_shared<Checks>(Checks{op, ChipRules::of(op), std::move(tensors)});
}

const Gate& Gate::of(const c10::OperatorHandle& op) {
  return per_operator(op, [&] { return Gate(op); });
}

Admission Gate::admit(c10::ArrayRef<c10::IValue> arguments) const {
  const Checks& checks = *checks_;
  c10::DeviceIndex device = -1;
  bool rules_apply = false;
  bool needs_host = false;
  const TensorArgument* stray = nullptr;
  c10::Device stray_device = c10::kCPU;
  for (const TensorArgument& argument : checks.tensors) {
    for_each_tensor(arguments[argument.position], [&](const at::Tensor& tensor) {
      const c10::Device found = tensor.device();
      if (found.is_privateuseone() && (device < 0 || found.index() == device)) {
        needs_host = needs_host || checks.rules.needs_host(tensor, /*first=*/device < 0);
        device = found.index();
        rules_apply = rules_apply || checks.rules.concern(tensor);
      } else if (stray == nullptr && !is_exempt(tensor, argument.placement)) {
        stray = &argument;
        stray_device = found;
      }
    });
  }
  if (device < 0) device = requested_device(arguments);
  if (stray != nullptr) {
    refuse_device(checks.op, checks.op.schema().arguments()[stray->position], stray_device,
                  c10::Device(c10::kPrivateUse1, device));
  }
  if (rules_apply) checks.rules.apply(arguments);
  return {device, needs_host};
}

}  // namespace hostnpu::backend
