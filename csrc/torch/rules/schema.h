// What the rules and the host route read from an operator's schema.
#pragma once

#include <ATen/core/function_schema.h>

#include <algorithm>
#include <string_view>

namespace hostnpu::backend {

// The name that all forms of an operator share: "add" for aten::add_.Tensor and aten::add.out.
inline std::string_view base_name(const c10::OperatorName& op) {
  std::string_view name = op.name;
  name.remove_prefix(name.rfind(':') + 1);
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  return name;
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
