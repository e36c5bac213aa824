// Registers dispatcher kernels that run on aclnn operators. Each passes the same Gate as the host
// route, and falls back to that route if it throws NotNative.
//
// The kernels take boxed arguments, which keeps the checks and the fallback out of templates.
#pragma once

#include <ATen/core/IListRef.h>
#include <ATen/core/stack.h>

#include <functional>
#include <tuple>

#include "torch/aclnn/launch.h"
#include "torch/aclnn/repeat.h"

namespace hostnpu::backend {

// Appends the results for `arguments`, which are all of the schema's.
using NativeKernel = std::function<void(c10::ArrayRef<c10::IValue> arguments, Results& results)>;

// `name` is an aten operator with its overload, as in "mul.Tensor". Call it while the library
// loads, so that the host route leaves the operator alone.
void register_kernel(const char* name, NativeKernel kernel);

inline bool is_given(const std::optional<at::Tensor>& tensor) {
  return tensor && tensor->defined();
}

namespace detail {

// What converts to a parameter of type T, and owns whatever that refers to.
template <class T>
decltype(auto) unbox(const c10::IValue& value) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    return value.toTensor();
  } else if constexpr (std::is_same_v<T, c10::IntArrayRef>) {
    return value.toDimVector();
  } else if constexpr (std::is_same_v<T, at::OptionalIntArrayRef>) {
    return value.to<c10::OptionalArray<int64_t>>();
  } else if constexpr (std::is_same_v<T, at::TensorList> || std::is_same_v<T, at::ITensorListRef>) {
    return value.toTensorVector();
  } else if constexpr (std::is_same_v<T, at::IOptTensorListRef>) {
    return value.toOptionalTensorList();
  } else if constexpr (std::is_same_v<T, at::OptionalTensorRef>) {
    return value.isNone() ? T() : T(value.toTensor());
  } else if constexpr (std::is_same_v<T, at::OptionalScalarRef>) {
    struct Holder {
      std::optional<c10::Scalar> scalar;
      operator at::OptionalScalarRef() const { return scalar ? T(*scalar) : T(); }
    };
    return Holder{value.toOptional<c10::Scalar>()};
  } else {
    return value.to<T>();
  }
}

template <class... Parameters, class Function>
decltype(auto) call_unboxed(const Function& function, c10::ArrayRef<c10::IValue> arguments) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) -> decltype(auto) {
    return function(unbox<std::decay_t<Parameters>>(arguments[kIndex])...);
  }(std::index_sequence_for<Parameters...>{});
}

}  // namespace detail

// `function` takes the schema's arguments in order, with ints for SymInts, and returns nothing, a
// tensor or a tuple. It may leave out arguments at the end.
template <class Result, class... Parameters>
void native(const char* name, Result (*function)(Parameters...)) {
  register_kernel(name, [function](c10::ArrayRef<c10::IValue> arguments, Results& results) {
    const auto call = [&] { return detail::call_unboxed<Parameters...>(function, arguments); };
    if constexpr (std::is_void_v<Result>) {
      call();
    } else if constexpr (std::is_constructible_v<at::Tensor, Result> ||
                         std::is_same_v<Result, std::vector<at::Tensor>>) {
      results.emplace_back(call());
    } else {
      std::apply([&](auto&&... parts) { (results.emplace_back(std::move(parts)), ...); }, call());
    }
  });
}

// Runs its argument while the library loads: const Registration kTopic([] { native(...); });
struct Registration {
  explicit Registration(void (*register_all)()) { register_all(); }
};

}  // namespace hostnpu::backend
