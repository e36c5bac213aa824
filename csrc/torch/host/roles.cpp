#include "torch/host/roles.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>

#include <random>

#include "hostnpu/numerics.h"
#include "torch/client/status.h"
#include "torch/device/chip.h"
#include "torch/device/generator.h"
#include "torch/device/numerics.h"
#include "torch/host/foreign.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/modes.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/schema.h"
#include "torch/rules/tables.h"
#include "torch/tensor/extent.h"

namespace hostnpu::backend {
namespace {

// Any value would do: each offset seeds a sequence of its own.
constexpr int64_t kRandomIncrement = 4;

Role role_of(const c10::Argument& argument, const c10::OperatorName& name) {
  const std::string_view op = base_name(name);
  if (argument.is_out()) return Role::Out;
  if (is_written(argument)) return Role::Written;
  if ((op == "native_batch_norm" || op == "batch_norm_update_stats") &&
      argument.name().starts_with("running_")) {
    return Role::RunningStatistic;
  }
  c10::TypePtr type = argument.type();
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  if (type->kind() == c10::TypeKind::DeviceObjType) return Role::Device;
  // A library's kernel draws from the CPU's generators, as it does on a card.
  if (type->kind() == c10::TypeKind::GeneratorType && is_aten(name)) return Role::Generator;
  return Role::Read;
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

// A card resizes an out= argument to contiguous strides, and the CPU to those of the inputs.
void make_contiguous(const at::Tensor& out) {
  if (out.is_contiguous()) return;
  const at::Tensor values = out.contiguous();
  out.unsafeGetTensorImpl()->set_sizes_contiguous(values.sizes());
  out.copy_(values);
}

void handle_overflow(const c10::OperatorHandle& op, std::span<const Role> roles,
                     const torch::jit::Stack& arguments, const torch::jit::Stack& results) {
  c10::SmallVector<hostnpuOperand, 6> operands;
  const auto add = [&](const c10::IValue& value, hostnpuAccess access) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      if (tensor.layout() != c10::kStrided || !tensor.is_floating_point() ||
          tensor._is_zerotensor())
        return;
      operands.push_back(operand_of(tensor, access));
    });
  };
  for (size_t position = 0; position < roles.size(); ++position) {
    const bool is_read = roles[position] != Role::Written && roles[position] != Role::Out;
    add(arguments[position], is_read ? HOSTNPU_ACCESS_READ : HOSTNPU_ACCESS_WRITE);
  }
  for (const c10::IValue& result : results) add(result, HOSTNPU_ACCESS_WRITE);
  check(hostnpuHandleOverflow(op.operator_name().name.c_str(), operands.data(), operands.size()),
        "hostnpuHandleOverflow");
}

// torch_npu's manual gives these as exact only up to 2^24 in int32.
void watch_large_integers(const c10::OperatorHandle& op, const at::Tensor& input) {
  constexpr int kLargestExact = 1 << 24;
  if (input.scalar_type() != c10::kInt || !chip_traits().inApiTables || chip_traits().aclnnOnly ||
      input.clamp(-kLargestExact, kLargestExact).equal(input)) {
    return;
  }
  report(HOSTNPU_FINDING_PRECISION,
         c10::str(op.operator_name().name, " is exact in DT_INT32 only within 2^24 of 0 on ",
                  chip_info().soc, ". Some values are outside, so a card may give other results."));
}

}  // namespace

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

HostOperator::HostOperator(const c10::OperatorHandle& op)
    : gives_contiguous(backend::gives_contiguous(op)),
      is_foreign_(!is_aten(op.operator_name())),
      kernel_(host_kernel(op)),
      training_(op.schema().argumentIndexWithName("training")),
      is_pointwise_(op.hasTag(at::Tag::pointwise)),
      adds_product_(op.schema().argumentIndexWithName("beta") &&
                    op.schema().argumentIndexWithName("alpha")) {
  const std::string_view name = base_name(op.operator_name());
  for (const c10::Argument& argument : op.schema().arguments()) {
    roles.push_back(role_of(argument, op.operator_name()));
  }
  is_launch = is_foreign_ || (!is_view(op.schema()) && name != "_efficientzerotensor" &&
                              name != "_fused_sdp_choice");
  falls_back_ = falls_back(op);
  computes_ = is_launch && !falls_back_ && !only_moves_values(name);
  limits_integers_ = name == "threshold" || name == "_cummin_helper";
  always_waits_ = has_value_dependent_result(op);
  waits_if_called_directly_ = falls_back_ || name == "_linalg_check_errors";
  if (name == "index") masks_ = op.schema().argumentIndexWithName("indices");
  if (name == "repeat_interleave") output_size_ = op.schema().argumentIndexWithName("output_size");
}

bool HostOperator::waits(c10::ArrayRef<c10::IValue> arguments) const {
  return depends_on_values(arguments) || (waits_if_called_directly_ && !InsideKernel::active());
}

bool HostOperator::depends_on_values(c10::ArrayRef<c10::IValue> arguments) const {
  if (output_size_) return arguments[*output_size_].isNone();
  if (!masks_) return always_waits_;
  bool has_mask = false;
  for_each_tensor(arguments[*masks_], [&](const at::Tensor& index) {
    has_mask |= index.scalar_type() == c10::kBool || index.scalar_type() == c10::kByte;
  });
  return has_mask;
}

bool HostOperator::is_fallback() const { return falls_back_ && !InsideKernel::active(); }

void HostOperator::run(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                       torch::jit::Stack& stack, bool as_fallback) const {
  if (is_foreign_) return run_foreign(op, keys, stack);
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
  if (limits_integers_) watch_large_integers(op, stack[0].toTensor());
  c10::SmallVector<at::Tensor, 2> empty_outs;
  for (size_t position = 0; position < roles.size(); ++position) {
    if (roles[position] != Role::Out) continue;
    for_each_tensor(stack[position], [&](const at::Tensor& out) {
      if (out.layout() == c10::kStrided && out.numel() == 0) empty_outs.push_back(out);
    });
  }
  const torch::jit::Stack inputs = computes_ && saturates() ? stack : torch::jit::Stack();
  as_fallback ? run_as_fallback(op, keys, stack, kernel_) : kernel_(op, keys, stack);
  for (const at::Tensor& out : empty_outs) make_contiguous(out);
  for (size_t position = 0; gives_contiguous && position < stack.size(); ++position) {
    stack[position] = map_tensors(stack[position], [](const at::Tensor& result) {
      return result.layout() == c10::kStrided && !result.is_nested() ? result.contiguous() : result;
    });
  }
  if (!inputs.empty()) handle_overflow(op, roles, inputs, stack);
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
                                               c10::DeviceIndex device, Aliases& aliases,
                                               Draw& draw) const {
  torch::jit::Stack stack;
  stack.reserve(arguments.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    const c10::IValue& value = arguments[position];
    if (roles[position] == Role::Device) {
      stack.emplace_back(c10::Device(c10::kCPU));
    } else if (roles[position] == Role::Generator) {
      draw = next_draw(value.toOptional<at::Generator>(), device, kRandomIncrement);
      stack.emplace_back(scratch_generator(draw.state));
    } else {
      stack.push_back(map_tensors(value, [&](const at::Tensor& tensor) {
        return aliases.to_host(tensor, access(position, arguments));
      }));
    }
  }
  return stack;
}

}  // namespace hostnpu::backend
