// Chooses among the overloads of a PyTorch operator by the types of the arguments, as Python does.
#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <map>
#include <optional>

#include "torch/programs/values.h"

namespace hostnpu::programs {
namespace {

using c10::TypeKind;

std::span<const c10::OperatorHandle> overloads_of(std::string_view name) {
  using Overloads = std::map<std::string, std::vector<c10::OperatorHandle>, std::less<>>;
  static const auto& by_name = *[] {
    constexpr std::string_view kPrefix = "aten::";
    auto* const found = new Overloads;
    std::vector<c10::OperatorName> names = c10::Dispatcher::singleton().getAllOpNames();
    std::ranges::sort(names, {}, &c10::OperatorName::overload_name);
    for (const c10::OperatorName& each : names) {
      const auto op = c10::Dispatcher::singleton().findSchema(each);
      if (!op || !each.name.starts_with(kPrefix)) continue;
      if (std::ranges::any_of(op->schema().arguments(), &c10::Argument::is_out)) continue;
      (*found)[each.name.substr(kPrefix.size())].push_back(*op);
    }
    return found;
  }();
  const auto found = by_name.find(name);
  TORCH_CHECK_NOT_IMPLEMENTED(found != by_name.end(), "This PyTorch has no aten::", name, '.');
  return found->second;
}

// `loosely` lets a number stand for a tensor.
std::optional<Value> converted(const Value& value, const c10::Type& type, bool loosely) {
  const auto only_if = [&](bool fits) { return fits ? std::optional(value) : std::nullopt; };
  switch (type.kind()) {
    case TypeKind::OptionalType:
      if (value.isNone()) return value;
      return converted(value, *type.containedType(0), loosely);
    case TypeKind::TensorType:
      if (loosely && value.isScalar()) return at::native::wrapped_scalar_tensor(value.toScalar());
      return only_if(value.isTensor());
    case TypeKind::FloatType:
      if (value.isInt()) return static_cast<double>(value.toInt());
      return only_if(value.isDouble());
    case TypeKind::IntType:
      return only_if(value.isInt());
    case TypeKind::BoolType:
      return only_if(value.isBool());
    case TypeKind::NumberType:
      return only_if(value.isScalar());
    case TypeKind::StringType:
      return only_if(value.isString());
    case TypeKind::GeneratorType:
      return only_if(value.isGenerator());
    case TypeKind::ListType: {
      if (!value.isList()) return std::nullopt;
      c10::impl::GenericList list(type.containedType(0));
      for (const Value& item : value.toListRef()) {
        std::optional<Value> fitted = converted(item, *type.containedType(0), false);
        if (!fitted) return std::nullopt;
        list.push_back(*std::move(fitted));
      }
      return list;
    }
    default:
      return std::nullopt;
  }
}

std::optional<Values> stack_for(const c10::FunctionSchema& schema, const CallArguments& given,
                                bool loosely) {
  Values stack;
  size_t used = 0;
  for (const c10::Argument& parameter : schema.arguments()) {
    const Value* value = nullptr;
    if (!parameter.kwarg_only() && stack.size() < given.positional.size()) {
      value = &given.positional[stack.size()];
    }
    for (const auto& [name, named] : given.named) {
      if (value == nullptr && name == parameter.name()) value = &named;
    }
    used += value != nullptr ? 1 : 0;
    std::optional<Value> fitted = value != nullptr ? converted(*value, *parameter.type(), loosely)
                                                   : parameter.default_value();
    if (!fitted) return std::nullopt;
    stack.push_back(*std::move(fitted));
  }
  if (used != given.positional.size() + given.named.size()) return std::nullopt;
  return stack;
}

}  // namespace

Value call_aten(std::string_view name, const CallArguments& arguments) {
  for (const bool loosely : {false, true}) {
    for (const c10::OperatorHandle& op : overloads_of(name)) {
      std::optional<Values> stack = stack_for(op.schema(), arguments, loosely);
      if (!stack) continue;
      op.callBoxed(*stack);
      return stack->size() == 1 ? stack->front() : list_of(*stack);
    }
  }
  std::vector<std::string> types;
  for (const Value& value : arguments.positional) types.push_back(value.tagKind());
  TORCH_CHECK(false, "aten::", name, " does not take (", c10::Join(", ", types), ").");
}

}  // namespace hostnpu::programs
