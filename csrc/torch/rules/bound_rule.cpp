#include "torch/rules/bound_rule.h"

#include <c10/util/StringUtil.h>

#include "torch/client/dtype.h"
#include "torch/device/chip.h"
#include "torch/device/numerics.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/modes.h"
#include "torch/rules/refusal.h"
#include "torch/rules/schema.h"
#include "torch/rules/tables.h"

namespace hostnpu::backend {
namespace {

DType dtype_of(c10::ScalarType dtype) { return static_cast<DType>(to_acl(dtype)); }

c10::ScalarType scalar_type_of(DType dtype) {
  auto found = c10::ScalarType::Byte;
  while (dtype_of(found) != dtype)
    found = static_cast<c10::ScalarType>(static_cast<int>(found) + 1);
  return found;
}

// A size that a compiler has left open is not compared, as that would fix it.
bridge::Fact fact_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  const bool is_plain =
      !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides() && !tensor.is_nested();
  return {.given = true,
          .is_tensor = is_plain,
          .on_cpu = tensor.is_cpu() && !tensor.unsafeGetTensorImpl()->is_wrapped_number(),
          .contiguous = is_plain && tensor.layout() == c10::kStrided && tensor.is_contiguous(),
          .dtype = dtype_of(tensor.scalar_type()),
          .shape = is_plain ? std::span(tensor.sizes().data(), tensor.sizes().size())
                            : std::span<const int64_t>()};
}

void add_number(bridge::Fact& fact, const c10::IValue& value) {
  if (value.isDouble() || value.isInt() || value.isBool()) {
    fact.numbers.push_back(value.toScalar().toDouble());
  } else if (value.isTensor() && fact_of(value.toTensor()).dim() > 0) {
    fact.numbers.push_back(static_cast<double>(value.toTensor().size(-1)));
  }
}

bridge::Fact fact_of(const c10::IValue& value, const c10::Argument& argument) {
  if (value.isTensor()) return fact_of(value.toTensor());
  if (value.isNone()) return {};
  if (value.isString()) return {.given = true, .text = value.toStringView()};
  bridge::Fact fact{.given = true};
  if (value.isInt() && argument.name().ends_with("dtype")) {
    fact.dtype = dtype_of(value.toScalarType());
    fact.text = info(fact.dtype).name;
  } else if (value.isList()) {
    const c10::ArrayRef<c10::IValue> items = value.toListRef();
    const auto first = std::ranges::find_if(items, [](const c10::IValue& item) {
      return item.isTensor() && item.toTensor().defined();
    });
    if (first != items.end()) fact = fact_of(first->toTensor());
    for (const c10::IValue& item : items) add_number(fact, item);
  } else {
    add_number(fact, value);
    if (value.isScalar()) fact.dtype = dtype_of(value.toScalar().type());
  }
  return fact;
}

bool is_about(const CallRule& rule, const c10::OperatorHandle& op) {
  const std::string overload = overload_name(op.operator_name());
  return has_word(rule.operators, base_name(op.operator_name())) ||
         has_word(rule.operators,
                  op.operator_name().overload_name.empty() ? overload + ".default" : overload);
}

}  // namespace

bool has_flag(const c10::OperatorHandle& op, bool CallRule::* flag) {
  return std::ranges::any_of(
      call_rules(), [&](const CallRule& rule) { return rule.*flag && is_about(rule, op); });
}

std::vector<BoundRule> BoundRule::all_of(const c10::OperatorHandle& op) {
  std::vector<BoundRule> found;
  for (const CallRule& rule : call_rules()) {
    if (is_about(rule, op) && rule.limit.holds_on(chip_info().family)) found.push_back({op, rule});
  }
  return found;
}

BoundRule::BoundRule(const c10::OperatorHandle& op, const CallRule& rule) : op_(op), rule_(&rule) {
  for (size_t index = 0; index < positions_.size(); ++index) {
    const auto [name, position] = rule.limit.broken.arguments.at(index);
    if (name != nullptr) positions_.at(index) = argument_for(op.schema(), name, position);
  }
}

bridge::Condition::Facts BoundRule::facts(std::span<const c10::IValue> arguments) const {
  bridge::Condition::Facts facts;
  for (size_t index = 0; index < positions_.size(); ++index) {
    const std::optional<size_t> position = positions_[index];
    if (position) facts[index] = fact_of(arguments[*position], op_.schema().arguments()[*position]);
  }
  return facts;
}

bool BoundRule::matches(std::span<const c10::IValue> arguments) const {
  if (rule_->unless_compatible && uses_compatible_impl()) return false;
  return rule_->limit.broken.test(facts(arguments));
}

void BoundRule::raise(const std::string& reason) const {
  const std::string& name = op_.operator_name().name;
  if (rule_->limit.fault != 0) {
    TORCH_CHECK(false, "call ", name, " failed, error code is ", rule_->limit.fault,
                error_line(ErrorCode::AclCall), '\n', reason);
  }
  if (rule_->code == 0) refuse_argument(name, reason);
  const std::string message =
      c10::str(name, ": ", reason, error_line(static_cast<ErrorCode>(rule_->code)));
  TORCH_CHECK_INDEX(rule_->error != "IndexError", message);
  TORCH_CHECK_NOT_IMPLEMENTED(rule_->error != "NotImplementedError", message);
  TORCH_CHECK_TYPE(rule_->error != "TypeError", message);
  TORCH_CHECK_VALUE(rule_->error != "ValueError", message);
  TORCH_CHECK(false, message);
}

bool BoundRule::takes_effect(Arguments arguments) const {
  using Kind = CallRule::Kind;
  if (rule_->kind == Kind::Always) return true;
  if (rule_->kind == Kind::Slight) return chip_info().strict || uses_card_numerics();
  const std::string& name = op_.operator_name().name;
  const bridge::Limit& limit = rule_->limit;
  if (rule_->kind == Kind::Differs) {
    // A compiler's graph has the parts of an operator, whose results the program never sees.
    if (!chip_info().strict && is_in_compiled_graph()) return false;
    return !tolerate(
        c10::str(name, " on ", chip_info().soc, ' ', limit.remedy, " (", limit.source, ')'));
  }
  std::string reason = limit.explain(facts(arguments), chip_info().soc);
  if (chip_info().strict) raise(reason);
  // Without the values, so that the repeats at one line merge.
  const int status = limit.fault != 0 ? limit.fault : 161002;
  report(HOSTNPU_FINDING_CHIP,
         c10::str(name, " fails on a card", rule_->code == 0 ? c10::str(" with ", status) : "",
                  ": ", limit.explain({}, chip_info().soc)));
  return false;
}

c10::IValue* BoundRule::find(std::string_view name, Arguments arguments) const {
  const std::optional<int> position = op_.schema().argumentIndexWithName(name);
  return position ? &arguments[*position] : nullptr;
}

void BoundRule::adapt(Arguments arguments, ResultDtypes& results) const {
  const auto dtype_for = [&](const CallRule::Conversion& conversion) {
    if (conversion.like.empty()) return scalar_type_of(conversion.dtype);
    std::optional<c10::ScalarType> common;
    for (const std::string_view name : c10::split(conversion.like, ' ')) {
      const c10::IValue* const model = find(name, arguments);
      if (model == nullptr) continue;
      if (model->isInt()) return model->toScalarType();
      for_each_tensor(*model, [&](const at::Tensor& tensor) {
        common = c10::promoteTypes(common.value_or(tensor.scalar_type()), tensor.scalar_type());
      });
    }
    return common.value_or(c10::kFloat);
  };
  for (const CallRule::Conversion& result : rule_->gives) {
    results.emplace_back(result.target[0] - '0', dtype_for(result));
  }
  const InsideKernel inside;
  c10::SmallVector<c10::ScalarType> dtypes;
  for (const CallRule::Conversion& cast : rule_->casts) dtypes.push_back(dtype_for(cast));
  for (size_t index = 0; index < dtypes.size(); ++index) {
    c10::IValue* const value = find(rule_->casts[index].target, arguments);
    // A copy of a tensor that is written would lose the result.
    if (value == nullptr || is_written(op_.schema().arguments()[value - arguments.data()]))
      continue;
    *value =
        map_tensors(*value, [&](const at::Tensor& tensor) { return tensor.to(dtypes[index]); });
  }
  for (const CallRule::Setting& setting : rule_->sets) {
    c10::IValue* const value = find(setting.argument, arguments);
    if (value == nullptr) continue;
    std::visit(
        [&]<class T>(const T& given) {
          if constexpr (std::is_same_v<T, std::monostate>) {
            *value = c10::IValue();
          } else {
            *value = given;
          }
        },
        setting.value);
  }
}

}  // namespace hostnpu::backend
