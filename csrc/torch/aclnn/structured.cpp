#include "torch/aclnn/structured.h"

#include <ATen/native/Resize.h>

#include "torch/tensor/factories.h"

namespace hostnpu::backend {

Outputs::Outputs(Form form, c10::ArrayRef<c10::IValue> given) : form_(form), count_(given.size()) {
  for (size_t i = 0; i < count_; ++i) tensors_.at(i) = given[i].toTensor();
}

void Outputs::set(size_t index, c10::IntArrayRef sizes, const at::TensorOptions& options) {
  at::Tensor& out = tensors_.at(index);
  const c10::ScalarType dtype = options.dtype().toScalarType();
  if (form_ == Form::Functional) {
    out = empty(sizes, dtype, options.device().index());
    count_ = std::max(count_, index + 1);
  } else {
    TORCH_CHECK(out.scalar_type() == dtype, "Expected out tensor to have dtype ", options.dtype(),
                ", but got ", out.dtype(), " instead");
    if (out.sizes() == sizes) return;
    TORCH_CHECK(form_ == Form::Out, "Bad in-place call: input tensor size ", out.sizes(),
                " and output tensor size ", sizes, " should match");
    at::native::resize_output(out, sizes);
  }
}

void Outputs::move_to(Results& results) {
  for (size_t i = 0; i < count_; ++i) results.emplace_back(std::move(tensors_[i]));
}

void detail::register_forms(const Forms& forms, size_t input_count,
                            const StructuredKernel& kernel) {
  const auto add = [&](const char* name, Form form) {
    if (name == nullptr) return;
    register_kernel(name, [=](c10::ArrayRef<c10::IValue> arguments, Results& results) {
      Outputs outputs(form,
                      form == Form::InPlace ? arguments.slice(0, 1) : arguments.slice(input_count));
      kernel(arguments, outputs);
      outputs.move_to(results);
    });
  };
  add(forms.functional, Form::Functional);
  add(forms.in_place, Form::InPlace);
  add(forms.out, Form::Out);
}

}  // namespace hostnpu::backend
