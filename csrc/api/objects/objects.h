// The descriptors and executors of the operator API. They live in the core library, since
// libnnopbase creates them and libopapi uses them.
#pragma once

#include <memory>
#include <vector>

#include "aclnn/acl_meta.h"
#include "api/objects/object_table.h"
#include "ops/operator.h"
#include "ops/plan.h"

namespace hostnpu::api {

// Unlike an ops::Tensor it may have any rank, format and dtype: operators are what refuse those.
struct TensorObject {
  DType dtype;
  Format format;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::vector<int64_t> storage_shape;
  int64_t offset;
  int64_t extent;  // Elements from the first to one past the last; 0 if it is empty.
  void* data;
};

// Holds copies, since a caller may destroy its descriptors once the first phase has returned.
struct Executor {
  const ops::Operator* op;
  std::shared_ptr<const ops::Plan> plan;
  // These three are indexed by ops::Tensor::slot. The operands refer to the tensors' dimensions.
  std::vector<ops::Tensor> tensors;
  std::vector<runtime::Operand> operands;
  std::vector<int64_t> first_bytes;  // From tensorData to an operand's address.
  bool repeatable;

  // Sets an operand's tensorData, which must be aligned as its elements are.
  void place(size_t slot, const void* data);
};

// No destructor does anything, so all of these outlast threads that run during exit.
extern ObjectTable<aclTensor, TensorObject> tensors;
extern ObjectTable<aclScalar, Scalar> scalars;
extern ObjectTable<aclIntArray, std::vector<int64_t>> int_arrays;
extern ObjectTable<aclFloatArray, std::vector<float>> float_arrays;
extern ObjectTable<aclBoolArray, std::vector<bool>> bool_arrays;
extern ObjectTable<aclTensorList, std::vector<const aclTensor*>> tensor_lists;
extern ObjectTable<aclScalarList, std::vector<const aclScalar*>> scalar_lists;
extern ObjectTable<aclOpExecutor, Executor> executors;

void require_aligned(std::string_view name, const void* data, DType dtype);

}  // namespace hostnpu::api
