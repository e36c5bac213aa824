#include "torch/host/roles.h"

#include <ATen/CPUGeneratorImpl.h>

#include <random>

#include "torch/device/generator.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

// Any value would do: each offset seeds a sequence of its own.
constexpr int64_t kRandomIncrement = 4;

Role role_of(const c10::Argument& argument, std::string_view op) {
  if (argument.is_out()) return Role::Out;
  if (is_written(argument)) return Role::Written;
  if ((op == "native_batch_norm" || op == "batch_norm_update_stats") &&
      argument.name().starts_with("running_")) {
    return Role::RunningStatistic;
  }
  c10::TypePtr type = argument.type();
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  if (type->kind() == c10::TypeKind::DeviceObjType) return Role::Device;
  if (type->kind() == c10::TypeKind::GeneratorType) return Role::Generator;
  return Role::Read;
}

// CPUGeneratorImpl keeps 32 bits of a seed, too few to tell all (seed, offset) pairs apart. So the
// whole state of its engine is filled.
at::Generator scratch_generator(RandomState state) {
  const auto offset = static_cast<uint64_t>(state.offset);
  std::seed_seq sequence{state.seed, state.seed >> 32, offset, offset >> 32};
  at::mt19937 engine;
  at::mt19937_data_pod data = engine.data();
  sequence.generate(data.state_.begin(), data.state_.end());
  engine.set_data(data);
  auto generator = at::make_generator<at::CPUGeneratorImpl>();
  generator.get<at::CPUGeneratorImpl>()->set_engine(engine);
  return generator;
}

}  // namespace

HostOperator::HostOperator(const c10::OperatorHandle& op)
    : kernel(host_kernel(op)), training(op.schema().argumentIndexWithName("training")) {
  const std::string_view name = base_name(op.operator_name());
  for (const c10::Argument& argument : op.schema().arguments()) {
    roles.push_back(role_of(argument, name));
  }
  const auto& returns = op.schema().returns();
  const bool is_view =
      !returns.empty() && returns[0].alias_info() != nullptr && !is_written(returns[0]);
  is_launch = !is_view && name != "_efficientzerotensor" && name != "_fused_sdp_choice";
  // Indexing has the tag for its masks, which nonzero has turned into indices by now.
  synchronises = op.hasTag(at::Tag::data_dependent_output) ||
                 (op.hasTag(at::Tag::dynamic_output_shape) && name != "index");
}

const HostOperator& HostOperator::of(const c10::OperatorHandle& op) {
  return per_operator(op, [&] { return HostOperator(op); });
}

hostnpuAccess HostOperator::access(size_t position, c10::ArrayRef<c10::IValue> arguments) const {
  const Role role = roles[position];
  if (role == Role::Out) return HOSTNPU_ACCESS_WRITE;
  const bool updated = role == Role::Written || (role == Role::RunningStatistic &&
                                                 (!training || arguments[*training].toBool()));
  return updated ? HOSTNPU_ACCESS_READ_WRITE : HOSTNPU_ACCESS_READ;
}

torch::jit::Stack HostOperator::host_arguments(c10::ArrayRef<c10::IValue> arguments,
                                               c10::DeviceIndex device, Aliases& aliases) const {
  torch::jit::Stack stack;
  stack.reserve(arguments.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    const c10::IValue& value = arguments[position];
    if (roles[position] == Role::Device) {
      stack.emplace_back(c10::Device(c10::kCPU));
    } else if (roles[position] == Role::Generator) {
      stack.emplace_back(scratch_generator(
          next_random_state(value.toOptional<at::Generator>(), device, kRandomIncrement)));
    } else {
      stack.push_back(map_tensors(value, [&](const at::Tensor& tensor) {
        return aliases.to_host(tensor, access(position, arguments));
      }));
    }
  }
  return stack;
}

}  // namespace hostnpu::backend
