#include "torch/host/route.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <random>

#include "torch/device/chip.h"
#include "torch/device/generator.h"
#include "torch/device/status.h"
#include "torch/device/streams.h"
#include "torch/host/aliases.h"
#include "torch/host/capacity.h"
#include "torch/host/conversions.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/refusal.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

using c10::DispatchKey;
using torch::jit::Stack;

// The device's call has been through these already, so the CPU kernel's own calls skip them.
constexpr c10::DispatchKeySet kKeysAboveKernels =
    c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;

// Any value would do: each offset seeds a sequence of its own.
constexpr int64_t kRandomIncrement = 4;

enum class Role {
  Read,
  Written,
  Out,
  // Batch normalisation writes these in training, although its schema does not say so.
  RunningStatistic,
  Device,
  Generator,
};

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

struct HostOperator {
  explicit HostOperator(const c10::OperatorHandle& op)
      : kernel(host_kernel(op)), training(op.schema().argumentIndexWithName("training")) {
    const std::string_view name = family_name(op.operator_name());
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

  HostKernel kernel;
  std::optional<int> training;
  std::vector<Role> roles;
  bool is_launch;
  // The host needs a value or a size from the device, so a card would wait for the stream.
  bool synchronises;
};

// The CPU could compute in bfloat16, but that would hide what the chip cannot do.
void refuse_bfloat16(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments) {
  for (size_t position = 0; position < arguments.size(); ++position) {
    const std::string& name = op.schema().arguments()[position].name();
    const c10::IValue& value = arguments[position];
    bool found = name == "dtype" && value.isInt() && value.toScalarType() == c10::kBFloat16;
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      found |= tensor.is_privateuseone() && tensor.scalar_type() == c10::kBFloat16;
    });
    if (found) {
      refuse_argument(op.operator_name().name,
                      c10::str(name, " is DT_BFLOAT16, in which ", chip_info().soc,
                               " cannot compute. Use DT_FLOAT16 or DT_FLOAT."));
    }
  }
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

Stack host_arguments(const HostOperator& op, c10::ArrayRef<c10::IValue> arguments,
                     c10::DeviceIndex device, Aliases& aliases) {
  const auto alias = [&](const c10::IValue& value, hostnpuAccess access) {
    return map_tensors(value,
                       [&](const at::Tensor& tensor) { return aliases.to_host(tensor, access); });
  };
  const auto convert = [&](const c10::IValue& value, Role role) -> c10::IValue {
    switch (role) {
      case Role::Device:
        return c10::Device(c10::kCPU);
      case Role::Generator:
        return scratch_generator(
            next_random_state(value.toOptional<at::Generator>(), device, kRandomIncrement));
      case Role::Out:
        return alias(value, HOSTNPU_ACCESS_WRITE);
      case Role::Written:
        return alias(value, HOSTNPU_ACCESS_READ_WRITE);
      case Role::RunningStatistic:
        if (op.training && !arguments[*op.training].toBool()) break;
        return alias(value, HOSTNPU_ACCESS_READ_WRITE);
      case Role::Read:
        break;
    }
    return alias(value, HOSTNPU_ACCESS_READ);
  };
  Stack stack;
  stack.reserve(arguments.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    stack.push_back(convert(arguments[position], op.roles[position]));
  }
  return stack;
}

}  // namespace

c10::DispatchKey cpu_key(c10::DispatchKeySet keys) {
  if (keys.has(DispatchKey::SparseCsrPrivateUse1)) return DispatchKey::SparseCsrCPU;
  return keys.has(DispatchKey::SparsePrivateUse1) ? DispatchKey::SparseCPU : DispatchKey::CPU;
}

void run_on_host(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::DeviceIndex device,
                 Stack* stack) {
  const HostOperator& facts = per_operator(op, [&] { return HostOperator(op); });
  const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, facts.roles.size());
  if (facts.is_launch && !chip_has_dtype(ACL_BF16)) refuse_bfloat16(op, arguments);

  const c10::impl::ExcludeDispatchKeyGuard below_autograd(kKeysAboveKernels);
  Aliases aliases(device);
  Stack results = host_arguments(facts, arguments, device, aliases);

  aclrtStream stream = current_stream(device);
  if (facts.is_launch && hostnpuAnyHold()) {
    const auto operands = aliases.operands();
    check(hostnpuAwaitHolds(operands.data(), operands.size()), "hostnpuAwaitHolds");
  }
  check(hostnpuAwaitTurn(stream), "hostnpuAwaitTurn");
  {
    const CapacityWatch watch(op, arguments, device);
    facts.kernel(op, c10::DispatchKeySet(cpu_key(keys)), results);
  }
  aliases.write_back();
  for (c10::IValue& result : results) {
    result = map_tensors(result, [&](const at::Tensor& host) { return aliases.to_device(host); });
  }

  if (facts.is_launch) {
    const char* name = op.operator_name().name.c_str();
    const auto operands = aliases.operands();
    check(hostnpuDeclareHostLaunch(name, operands.data(), operands.size(), stream), name);
    finish_launch(stream, name);
    if (facts.synchronises) synchronize(stream);
  }
  torch::jit::drop(*stack, arguments.size());
  std::move(results.begin(), results.end(), std::back_inserter(*stack));
}

}  // namespace hostnpu::backend
