#include "api/objects/objects.h"

namespace hostnpu::api {

constinit decltype(tensors) tensors{1, "aclTensor"};
constinit decltype(scalars) scalars{2, "aclScalar"};
constinit decltype(int_arrays) int_arrays{3, "aclIntArray"};
constinit decltype(float_arrays) float_arrays{4, "aclFloatArray"};
constinit decltype(bool_arrays) bool_arrays{5, "aclBoolArray"};
constinit decltype(tensor_lists) tensor_lists{6, "aclTensorList"};
constinit decltype(scalar_lists) scalar_lists{7, "aclScalarList"};
constinit decltype(executors) executors{8, "aclOpExecutor"};

void require_aligned(std::string_view name, const void* data, DType dtype) {
  const int64_t alignment = size_of(dtype) / (category_of(dtype) == Category::Complex ? 2 : 1);
  if ((reinterpret_cast<uintptr_t>(data) & (alignment - 1)) == 0) return;
  fail(Status::InvalidArgument, name, " has its data at ", data, ", but a ", dtype,
       " tensor needs a multiple of ", alignment, '.');
}

}  // namespace hostnpu::api
