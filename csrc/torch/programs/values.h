// What a host program computes with: PyTorch's boxed values, with lists that may hold anything.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>

#include <string_view>
#include <utility>
#include <vector>

namespace hostnpu::programs {

using Value = c10::IValue;
using Values = std::vector<Value>;

struct CallArguments {
  Values positional;
  std::vector<std::pair<std::string_view, Value>> named{};
};

inline Value list_of(c10::ArrayRef<Value> items) {
  c10::impl::GenericList list(c10::AnyType::get());
  list.reserve(items.size());
  for (const Value& item : items) list.push_back(item);
  return list;
}

// Calls one of builtins.cpp, or else the overload of aten::name that fits best. Several results
// come as a list.
Value call(std::string_view name, const CallArguments& arguments);
Value call_aten(std::string_view name, const CallArguments& arguments);

}  // namespace hostnpu::programs
