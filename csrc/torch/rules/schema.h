// What the rules and the host route read from an operator's schema.
#pragma once

#include <ATen/core/function_schema.h>

#include <algorithm>
#include <string_view>

namespace hostnpu::backend {

inline constexpr std::string_view kAtenPrefix = "aten::";

inline bool is_aten(const c10::OperatorName& op) { return op.name.starts_with(kAtenPrefix); }

// Any other namespace stays, so that no table takes mylib::add for aten's.
inline std::string_view short_name(const c10::OperatorName& op) {
  return std::string_view(op.name).substr(is_aten(op) ? kAtenPrefix.size() : 0);
}

// The name that all forms of an operator share: "add" for aten::add_.Tensor and aten::add.out.
inline std::string_view base_name(const c10::OperatorName& op) {
  std::string_view name = short_name(op);
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  return name;
}

// "add_.Tensor"
inline std::string overload_name(const c10::OperatorName& op) {
  const std::string name(short_name(op));
  return op.overload_name.empty() ? name : name + '.' + op.overload_name;
}

inline bool holds_tensors(const c10::Type& type) {
  return type.kind() == c10::TypeKind::TensorType ||
         std::ranges::any_of(type.containedTypes(),
                             [](const c10::TypePtr& inner) { return holds_tensors(*inner); });
}

// The argument that stands for a parameter of a row: the one of that name, or else a tensor at that
// position.
inline std::optional<size_t> argument_for(const c10::FunctionSchema& schema, std::string_view name,
                                          int position) {
  if (const std::optional<int> found = schema.argumentIndexWithName(name)) return *found;
  const auto& arguments = schema.arguments();
  const bool fits = position >= 0 && position < std::ssize(arguments) &&
                    !arguments[position].is_out() && holds_tensors(*arguments[position].type());
  return fits ? std::optional<size_t>(position) : std::nullopt;
}

inline bool is_out_form(const c10::FunctionSchema& schema) {
  return std::ranges::any_of(schema.arguments(), &c10::Argument::is_out);
}

inline bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

inline bool is_view(const c10::FunctionSchema& schema) {
  const auto& returns = schema.returns();
  return !returns.empty() && returns[0].alias_info() != nullptr && !is_written(returns[0]);
}

// A pattern that ends with a star is a prefix.
inline bool is_among(c10::ArrayRef<std::string_view> patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

}  // namespace hostnpu::backend
