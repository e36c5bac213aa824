// Reaches the tensors in a boxed value: a tensor, a list of them, or a list of optional ones.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace hostnpu::backend {

// Leaves out undefined tensors.
template <class Visit>
void for_each_tensor(const c10::IValue& value, Visit&& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) visit(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) {
      if (item.isTensor() && item.toTensor().defined()) visit(item.toTensor());
    }
  }
}

// A copy of `value` with `convert(tensor)` in place of each defined tensor.
template <class Convert>
c10::IValue map_tensors(const c10::IValue& value, Convert&& convert) {
  const auto map_item = [&](const c10::IValue& item) -> c10::IValue {
    if (item.isTensor() && item.toTensor().defined()) return convert(item.toTensor());
    return item;
  };
  if (!value.isTensorList() && !value.isOptionalTensorList()) return map_item(value);
  c10::impl::GenericList list(value.toList().elementType());
  list.reserve(value.toListRef().size());
  for (const c10::IValue& item : value.toListRef()) list.push_back(map_item(item));
  return list;
}

}  // namespace hostnpu::backend
