#include "torch/rules/gate.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include "torch/client/status.h"
#include "torch/device/chip.h"
#include "torch/device/streams.h"
#include "torch/rules/answers.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/chip_rules.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/placement.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {

struct TensorArgument {
  size_t position;
  Placement placement;
};

namespace {

// What the rules that a call matches ask for.
struct Verdict {
  bool needs_host = false;
  bool falls_back = false;
  bool waits = false;
  bool keeps_errors = false;
  Answer answer = nullptr;
  ResultDtypes dtypes;
};

// For a call that has no tensor on the device.
c10::DeviceIndex requested_device(c10::ArrayRef<c10::IValue> arguments) {
  for (const c10::IValue& argument : arguments) {
    if (argument.isDevice() && argument.toDevice().is_privateuseone()) {
      return current_torch_stream(argument.toDevice().index()).device_index();
    }
  }
  return current_torch_stream(-1).device_index();
}

bool starts_on_cpu(const c10::IValue& tensors) {
  std::optional<bool> on_cpu;
  for_each_tensor(tensors,
                  [&](const at::Tensor& tensor) { on_cpu = on_cpu.value_or(tensor.is_cpu()); });
  return on_cpu.value_or(false);
}

Verdict judge(const ChipRules& rules, Arguments arguments) {
  Verdict verdict;
  const bool is_inside = InsideKernel::active();
  for (const BoundRule& bound : rules.call_rules()) {
    const CallRule& rule = bound.rule();
    const bool is_silent =
        rule.kind == CallRule::Kind::Always || rule.kind == CallRule::Kind::Slight;
    if ((is_inside && !rule.in_row && !is_silent) || !bound.matches(arguments)) continue;
    verdict.needs_host |= rule.in_row;
    if ((is_inside && !is_silent) || !bound.takes_effect(arguments)) continue;
    bound.adapt(arguments, verdict.dtypes);
    verdict.falls_back |= rule.falls_back && !is_inside;
    verdict.waits |= (rule.waits || rule.falls_back) && !is_inside;
    verdict.keeps_errors |= rule.keeps_errors || rule.falls_back;
    if (!rule.answer.empty()) verdict.answer = find_answer(rule.answer);
  }
  return verdict;
}

// The adapter leaves most checks to its operators, whose refusals are all RuntimeErrors.
void with_card_errors(c10::function_ref<void()> run) {
  const auto restate = [](const c10::Error& error) {
    TORCH_CHECK(false, error.msg(), error_line(ErrorCode::OperatorParameter));
  };
  try {
    run();
  } catch (const c10::NotImplementedError& error) {
    if (error.msg().starts_with("Could not run")) throw;
    restate(error);
  } catch (const c10::IndexError& error) {
    restate(error);
  } catch (const c10::ValueError& error) {
    restate(error);
  } catch (const c10::TypeError& error) {
    restate(error);
  }
}

// Fake tensors get their strides from hostnpu/_compile.py.
bool is_permuted(const at::Tensor& result) {
  return result.is_privateuseone() && result.layout() == c10::kStrided && !result.is_nested() &&
         !result.unsafeGetTensorImpl()->has_symbolic_sizes_strides() && !result.is_contiguous() &&
         !at::isTensorSubclassLike(result);
}

}  // namespace

struct Gate::Checks {
  c10::OperatorHandle op;
  const ChipRules& rules;
  std::vector<TensorArgument> tensors;
  size_t argument_count;
  size_t result_count;
  bool on_adapter;
  bool gives_contiguous;
  bool follows_input;            // In its strides, although its kernel here does not.
  std::optional<size_t> leader;  // The argument on whose device the results end.

  bool restates_errors() const {
    return on_adapter && chip_info().strict && !InsideKernel::active();
  }
  Admission admit(c10::ArrayRef<c10::IValue> arguments, Callee callee, bool on_cpu) const;
  void shape_results(std::span<c10::IValue> results, const ResultDtypes& dtypes) const;
};

Gate::Gate(const c10::OperatorHandle& op) {
  std::vector<TensorArgument> tensors;
  const std::vector<c10::Argument>& arguments = op.schema().arguments();
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (holds_tensors(*arguments[position].type())) {
      tensors.push_back({position, placement_of(op, arguments[position])});
    }
  }
  checks_ = std::make_shared<Checks>(
      Checks{op, ChipRules::of(op), std::move(tensors), arguments.size(),
             op.schema().returns().size(), adapter_has(op), gives_contiguous(op),
             has_flag(op, &CallRule::keeps_strides) && op.hasTag(at::Tag::pointwise) &&
                 !op.schema().is_mutable(),
             leading_operand(op)});
}

const Gate& Gate::of(const c10::OperatorHandle& op) {
  return per_operator(op, [&] { return Gate(op); });
}

Admission Gate::Checks::admit(c10::ArrayRef<c10::IValue> arguments, Callee callee,
                              bool on_cpu) const {
  c10::DeviceIndex device = -1;
  bool rules_apply = false;
  bool needs_host = rules.is_fallback();
  const TensorArgument* stray = nullptr;
  c10::Device stray_device = c10::kCPU;
  for (const TensorArgument& argument : tensors) {
    for_each_tensor(arguments[argument.position], [&](const at::Tensor& tensor) {
      const c10::Device found = tensor.device();
      if (found.is_privateuseone() && (device < 0 || found.index() == device)) {
        needs_host = needs_host || rules.needs_host(tensor, argument.position, device < 0);
        device = found.index();
        rules_apply = rules_apply || rules.concern(tensor);
      } else if (stray == nullptr && !is_exempt(tensor, argument.placement)) {
        stray = &argument;
        stray_device = found;
      }
    });
  }
  if (device < 0) {
    device = requested_device(arguments);
    rules_apply = !is_aten(op.operator_name());  // A library's factory falls back too.
  }
  if (stray != nullptr && callee == Callee::Kernel) {
    refuse_device(op, op.schema().arguments()[stray->position], stray_device,
                  c10::Device(c10::kPrivateUse1, device));
  }
  if (rules_apply) rules.check_tensors(arguments, on_cpu);
  return {device, needs_host};
}

void Gate::Checks::shape_results(std::span<c10::IValue> results, const ResultDtypes& dtypes) const {
  for (const auto& [position, dtype] : dtypes) {
    if (position >= results.size() || op.schema().returns()[position].alias_info() != nullptr)
      continue;
    const InsideKernel inside;
    results[position] = map_tensors(
        results[position], [dtype = dtype](const at::Tensor& result) { return result.to(dtype); });
  }
  for (size_t position = 0; gives_contiguous && position < results.size(); ++position) {
    bool any = false;
    for_each_tensor(results[position],
                    [&](const at::Tensor& result) { any |= is_permuted(result); });
    if (!any) continue;
    const InsideKernel inside;
    results[position] = map_tensors(results[position],
                                    [](const at::Tensor& result) { return result.contiguous(); });
  }
}

bool Gate::pass_unchanged(c10::ArrayRef<c10::IValue> arguments,
                          c10::function_ref<std::span<c10::IValue>(Admission)> run) const {
  const Checks& checks = *checks_;
  const auto matches = [&](const BoundRule& bound) { return bound.matches(arguments); };
  if (std::ranges::any_of(checks.rules.call_rules(), matches) ||
      (checks.follows_input && is_permuted(arguments[0].toTensor())) ||
      (checks.leader && starts_on_cpu(arguments[*checks.leader]))) {
    return false;
  }
  const Admission admission = checks.admit(arguments, Callee::Kernel, /*on_cpu=*/false);
  std::span<c10::IValue> results;
  const auto compute = [&] { results = run(admission); };
  checks.restates_errors() ? with_card_errors(compute) : compute();
  checks.shape_results(results, {});
  return true;
}

void Gate::pass(torch::jit::Stack& stack, Callee callee,
                c10::function_ref<void(Admission)> run) const {
  const Checks& checks = *checks_;
  const Arguments arguments = std::span(stack).last(checks.argument_count);
  const Verdict verdict = judge(checks.rules, arguments);
  Admission admission =
      checks.admit(torch::jit::last(stack, checks.argument_count), callee, verdict.falls_back);
  admission.needs_host |= verdict.needs_host;
  if (verdict.falls_back) checks.rules.report_fallback();
  const at::Tensor model = checks.follows_input ? arguments[0].toTensor() : at::Tensor();
  const bool ends_on_cpu = checks.leader && starts_on_cpu(arguments[*checks.leader]);
  const auto compute = [&] {
    if (verdict.answer == nullptr) return run(admission);
    const InsideKernel inside;
    verdict.answer(checks.op, stack);
  };
  checks.restates_errors() && !verdict.keeps_errors ? with_card_errors(compute) : compute();
  checks.shape_results(std::span(stack).last(checks.result_count), verdict.dtypes);
  if (model.defined() && is_permuted(model)) {
    const InsideKernel inside;
    stack.back() = at::empty_like(model).copy_(stack.back().toTensor());
  }
  for (c10::IValue& result : std::span(stack).last(ends_on_cpu ? checks.result_count : 0)) {
    result = map_tensors(result, [](const at::Tensor& tensor) { return tensor.cpu(); });
  }
  if (verdict.waits && !c10::impl::dispatch_mode_enabled())
    synchronize(current_stream(admission.device));
}

}  // namespace hostnpu::backend
