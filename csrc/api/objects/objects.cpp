#include "api/objects/objects.h"

#include "runtime/overflow.h"

namespace hostnpu::api {

constinit decltype(tensors) tensors{1, "aclTensor"};
constinit decltype(scalars) scalars{2, "aclScalar"};
constinit decltype(int_arrays) int_arrays{3, "aclIntArray"};
constinit decltype(float_arrays) float_arrays{4, "aclFloatArray"};
constinit decltype(bool_arrays) bool_arrays{5, "aclBoolArray"};
constinit decltype(tensor_lists) tensor_lists{6, "aclTensorList"};
constinit decltype(scalar_lists) scalar_lists{7, "aclScalarList"};
constinit decltype(executors) executors{8, "aclOpExecutor"};

Conditions Conditions::now() { return {&runtime::settings(), runtime::saturates()}; }

void Executor::place(size_t slot, const void* data) {
  runtime::Operand& operand = task.operands[slot];
  require_aligned(operand.name, data, operand.dtype);
  // As integers, since the pointer is the caller's and may be anything.
  const uintptr_t address = reinterpret_cast<uintptr_t>(data) + first_bytes[slot];
  operand.address = reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

TensorObject& described(std::string_view name, const aclTensor* handle) {
  TensorObject& tensor = tensors.get(name, handle);
  if (!tensor.result_shape) return tensor;
  if (const auto shape = tensor.result_shape->get()) {
    // A contiguous output stays so. In any other, no axis has grown, so the strides still hold.
    if (is_contiguous(Dims(tensor.shape), Dims(tensor.strides))) {
      const Dims strides = contiguous_strides(*shape);
      tensor.strides.assign(strides.begin(), strides.end());
    }
    tensor.shape.assign(shape->begin(), shape->end());
    tensor.extent = 1;
    for (int axis = 0; axis < shape->size(); ++axis) {
      tensor.extent += (tensor.shape[axis] - 1) * tensor.strides[axis];
    }
    if (shape->product() == 0) tensor.extent = 0;
  }
  return tensor;
}

void require_aligned(std::string_view name, const void* data, DType dtype) {
  const int64_t alignment = size_of(dtype) / (category_of(dtype) == Category::Complex ? 2 : 1);
  if ((reinterpret_cast<uintptr_t>(data) & (alignment - 1)) == 0) return;
  fail(Status::InvalidArgument, name, " has its data at ", data, ", but a ", dtype,
       " tensor needs a multiple of ", alignment, '.');
}

}  // namespace hostnpu::api
