// Serves the functional, in-place and out= forms of a structured operator from one function.
// PyTorch's own meta function checks the arguments and decides the outputs' shapes and
// dtypes, so those, and the errors, are the CPU's.
#pragma once

#include <ATen/TensorMeta.h>

#include "torch/aclnn/native.h"
#include "torch/compat.h"

namespace hostnpu::backend {

enum class Form : uint8_t { Functional, InPlace, Out };

// The outputs of one call.
class Outputs {
 public:
  // `given` are the tensors to write to: none in the functional form.
  Outputs(Form form, c10::ArrayRef<c10::IValue> given);

  const at::Tensor& operator[](size_t index) const { return tensors_[index]; }
  bool in_place() const { return form_ == Form::InPlace; }

  // Allocates, resizes or checks an output, as the form requires. New ones are contiguous.
  void set(size_t index, c10::IntArrayRef sizes, const at::TensorOptions& options);
  void move_to(Results& results);

 private:
  Form form_;
  size_t count_;
  std::array<at::Tensor, 3> tensors_;
};

template <class Meta>
class Structured final : public compat::MetaBase<Meta> {
 public:
  explicit Structured(Outputs& outputs) : outputs_(outputs) {}

  const at::Tensor& maybe_get_output(int64_t index) override { return outputs_[index]; }

  // Our operators take any strides, so an output may keep other strides than these.
  void set_output_strided(int64_t index, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                          at::TensorOptions options) override {
    set_output_raw_strided(index, sizes, strides, options);
  }

  void set_output_raw_strided(int64_t index, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                              at::TensorOptions options) override {
    outputs_.set(index, sizes, options);
    if constexpr (requires(Meta& meta) { meta.common_dtype(); }) {
      compat::MetaBase<Meta>::set_output_raw_strided(index, sizes, strides, options);
    }
  }

 private:
  Outputs& outputs_;
};

// The aten names of an operator's forms. Null for one that does not exist.
struct Forms {
  const char* functional;
  const char* in_place;
  const char* out;
};

namespace detail {

using StructuredKernel = std::function<void(c10::ArrayRef<c10::IValue>, Outputs&)>;
void register_forms(const Forms& forms, size_t input_count, const StructuredKernel& kernel);

template <class Meta, class Result, class... Inputs>
void run_meta(Meta& op, Result (Meta::*meta)(Inputs...), c10::ArrayRef<c10::IValue> arguments) {
  call_unboxed<Inputs...>([&](const Inputs&... inputs) { (op.*meta)(inputs...); }, arguments);
}

template <class Meta, class Result, class... Inputs>
constexpr size_t input_count(Result (Meta::* /*meta*/)(Inputs...)) {
  return sizeof...(Inputs);
}

// Only deduces the inputs that a function takes.
template <class Base, class... Inputs>
constexpr auto input_types(const std::function<void(const Base&, const Outputs&, Inputs...)>*) {
  return static_cast<void (*)(Inputs...)>(nullptr);
}

template <class Meta, class Function, class... Inputs>
void register_structured(const Forms& forms, Function function, void (* /*inputs*/)(Inputs...)) {
  const auto kernel = [function](c10::ArrayRef<c10::IValue> arguments, Outputs& outputs) {
    Structured<Meta> op(outputs);
    run_meta<Meta>(op, &Meta::meta, arguments);
    call_unboxed<Inputs...>([&](Inputs... inputs) { function(op, outputs, inputs...); }, arguments);
  };
  register_forms(forms, input_count(&Meta::meta), kernel);
}

}  // namespace detail

// `function` takes Meta (or its base, such as the TensorIterator) after it has run, the outputs,
// and then the schema's inputs in order. It may leave out inputs at the end.
template <class Meta, class Function>
void structured(const Forms& forms, Function function) {
  using Signature = decltype(std::function(function));
  detail::register_structured<Meta>(forms, function,
                                    detail::input_types(static_cast<Signature*>(nullptr)));
}

}  // namespace hostnpu::backend
