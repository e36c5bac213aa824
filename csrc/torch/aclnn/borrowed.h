// Boxes a call's arguments without taking references to its tensors. Taking the second reference to
// a tensor that Python knows, and dropping it, each need Python's lock.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <array>
#include <optional>

namespace hostnpu::backend {

template <size_t kCount>
class Borrowed {
 public:
  template <class... Values>
  explicit Borrowed(const Values&... values) : values_{box(values)...} {}
  ~Borrowed() {
    for (c10::IValue& value : values_) {
      if (value.isTensor()) Traits::destroyBorrow(value.toTensor());
    }
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;

  // They may be copied, but neither moved from nor assigned to.
  c10::ArrayRef<c10::IValue> values() const { return values_; }

 private:
  using Traits = c10::MaybeOwnedTraits<at::Tensor>;

  static c10::IValue box(const at::Tensor& tensor) { return Traits::createBorrow(tensor); }
  static c10::IValue box(const std::optional<at::Tensor>& tensor) {
    return tensor ? box(*tensor) : c10::IValue();
  }
  template <class Value>
  static c10::IValue box(const Value& value) {
    return value;
  }

  std::array<c10::IValue, kCount> values_;
};

template <class... Values>
Borrowed(const Values&...) -> Borrowed<sizeof...(Values)>;

}  // namespace hostnpu::backend
