#include "torch/aclnn/elementwise.h"

#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using Operand = c10::MaybeOwned<at::Tensor>;

Operand in_common_type(const Iterator& op, const at::Tensor& input) {
  return Operand::owned(converted(input, op.common_dtype(), op.device()));
}

}  // namespace

Operand operand(const Iterator& op, const at::Tensor& input) {
  const c10::ScalarType common = op.common_dtype();
  const c10::ScalarType own = input.scalar_type();
  if (input.is_cpu()) return in_common_type(op, input);
  if (own == common) return Operand::borrowed(input);
  // The operator reaches the common type by itself if the operands promote to it, or if they are
  // integers and its result is always floating.
  c10::ScalarType promoted = own;
  for (int i = op.noutputs(); i < op.ntensors(); ++i) {
    const at::TensorBase& other = op.tensor_base(i);
    const bool yields = other.is_cpu() || c10::promoteTypes(other.scalar_type(), common) != common;
    promoted = c10::promoteTypes(promoted, yields ? common : other.scalar_type());
  }
  const bool becomes_float = common == c10::kFloat && c10::isIntegralType(promoted, true);
  return promoted == common || becomes_float ? Operand::borrowed(input) : in_common_type(op, input);
}

Operand operand_beside(const Iterator& op, const at::Tensor& input, const c10::Scalar& scalar) {
  const c10::ScalarType common = op.common_dtype();
  const c10::ScalarType own = input.scalar_type();
  const bool becomes_float =
      common == c10::kFloat && scalar.isFloatingPoint() && c10::isIntegralType(own, true);
  return own == common || becomes_float ? Operand::borrowed(input) : in_common_type(op, input);
}

c10::Scalar number(const at::Tensor& tensor) {
  if (tensor.scalar_type() == c10::kDouble) return *tensor.const_data_ptr<double>();
  if (tensor.scalar_type() == c10::kLong) return *tensor.const_data_ptr<int64_t>();
  return tensor.item();
}

at::TensorIterator iterate(const at::Tensor& out, c10::ScalarType dtype,
                           std::initializer_list<at::Tensor> inputs) {
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).add_output(out);
  if (!out.defined()) config.declare_static_dtype_and_device(dtype, inputs.begin()->device());
  for (const at::Tensor& input : inputs) config.add_const_input(input);
  return config.build();
}

void elementwise(const Forms& forms, OperatorOf<const aclTensor*> unary) {
  for (const char* name : {forms.functional, forms.in_place, forms.out}) {
    if (name == nullptr) continue;
    const bool allocates = name == forms.functional;
    register_kernel(name, [=](c10::ArrayRef<c10::IValue> arguments, Results& results) {
      const at::Tensor& self = arguments.front().toTensor();
      const at::Tensor given = allocates
                                   ? empty(self.sizes(), self.scalar_type(), self.device().index())
                                   : arguments.back().toTensor();
      // Whether the output may have another dtype is for the CPU's kernel to say.
      if (!allocates && given.scalar_type() != self.scalar_type()) throw NotNative();
      at::Tensor out = iterate(given, self.scalar_type(), {self}).output();
      launch(unary, self, out);
      results.emplace_back(std::move(out));
    });
  }
}

}  // namespace hostnpu::backend
