#include "torch/host/roles.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>

#include <random>

#include "torch/device/generator.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/chip_rules.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/schema.h"
#include "torch/rules/tables.h"
#include "torch/tensor/extent.h"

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

// PyTorch tags only some forms of an operator.
bool has_value_dependent_result(const c10::OperatorHandle& op) {
  const auto is_tagged = [](const c10::OperatorHandle& form) {
    return form.hasTag(at::Tag::data_dependent_output) ||
           form.hasTag(at::Tag::dynamic_output_shape);
  };
  const auto plain = c10::Dispatcher::singleton().findSchema({op.operator_name().name, ""});
  return is_tagged(op) || (op.operator_name().overload_name == "out" && plain && is_tagged(*plain));
}

bool spans_meet(const at::Tensor& a, const at::Tensor& b) {
  const auto start = [](const at::Tensor& tensor) {
    return tensor.storage_offset() * tensor.itemsize();
  };
  return start(a) < start(b) + extent(b) && start(b) < start(a) + extent(a);
}

// Copies the inputs that the kernel could overwrite before it reads them. Where the CPU's kernel
// checks for overlap, it is left the cases that it can tell.
void protect_from(const at::Tensor& output, c10::IValue& inputs, bool cpu_checks) {
  const auto is_endangered = [&](const at::Tensor& input) {
    if (!input.has_storage() || !input.is_alias_of(output)) return false;
    // An empty output is about to be resized, within the same storage.
    if (output.numel() != 0 && !spans_meet(input, output)) return false;
    return !cpu_checks || at::get_overlap_status(output, input) == at::MemOverlapStatus::TooHard;
  };
  bool any = false;
  for_each_tensor(inputs, [&](const at::Tensor& input) { any |= is_endangered(input); });
  if (!any) return;
  inputs = map_tensors(inputs, [&](const at::Tensor& input) {
    return is_endangered(input) ? input.clone() : input;
  });
}

}  // namespace

HostOperator::HostOperator(const c10::OperatorHandle& op)
    : kernel_(host_kernel(op)),
      training_(op.schema().argumentIndexWithName("training")),
      is_pointwise_(op.hasTag(at::Tag::pointwise)),
      adds_product_(op.schema().argumentIndexWithName("beta") &&
                    op.schema().argumentIndexWithName("alpha")) {
  const std::string_view name = base_name(op.operator_name());
  for (const c10::Argument& argument : op.schema().arguments()) {
    roles.push_back(role_of(argument, name));
  }
  is_launch =
      !is_view(op.schema()) && name != "_efficientzerotensor" && name != "_fused_sdp_choice";
  always_waits_ = has_value_dependent_result(op);
  waits_if_called_directly_ = falls_back(name) || name == "_linalg_check_errors";
  if (name == "index") masks_ = op.schema().argumentIndexWithName("indices");
  if (name == "repeat_interleave") output_size_ = op.schema().argumentIndexWithName("output_size");
}

bool HostOperator::waits(c10::ArrayRef<c10::IValue> arguments) const {
  if (output_size_) return arguments[*output_size_].isNone();
  if (!masks_) return always_waits_ || (waits_if_called_directly_ && !InsideKernel::active());
  bool has_mask = false;
  for_each_tensor(arguments[*masks_], [&](const at::Tensor& index) {
    has_mask |= index.scalar_type() == c10::kBool || index.scalar_type() == c10::kByte;
  });
  return has_mask;
}

void HostOperator::run(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                       torch::jit::Stack& stack) const {
  for (size_t written = 0; written < roles.size(); ++written) {
    const bool is_out = roles[written] == Role::Out;
    if ((!is_out && roles[written] != Role::Written) || !stack[written].isTensor()) continue;
    const at::Tensor output = stack[written].toTensor();
    if (!output.defined() || output.layout() != c10::kStrided) continue;
    if (is_out || adds_product_) at::assert_no_internal_overlap(output);
    const bool cpu_checks = is_pointwise_ || !(is_out || adds_product_);
    for (size_t read = 0; read < roles.size(); ++read) {
      if (roles[read] == Role::Read) protect_from(output, stack[read], cpu_checks);
    }
  }
  kernel_(op, keys, stack);
}

const HostOperator& HostOperator::of(const c10::OperatorHandle& op) {
  return per_operator(op, [&] { return HostOperator(op); });
}

hostnpuAccess HostOperator::access(size_t position, c10::ArrayRef<c10::IValue> arguments) const {
  const Role role = roles[position];
  if (role == Role::Out) return HOSTNPU_ACCESS_WRITE;
  const bool updated = role == Role::Written || (role == Role::RunningStatistic &&
                                                 (!training_ || arguments[*training_].toBool()));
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
