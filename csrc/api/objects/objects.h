// The descriptors and executors of the operator API. They live in the core library, since
// libnnopbase creates them and libopapi uses them.
#pragma once

#include <memory>
#include <vector>

#include "aclnn/acl_meta.h"
#include "api/objects/object_table.h"
#include "ops/operator.h"
#include "ops/plan.h"
#include "runtime/settings.h"
#include "runtime/task.h"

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
  // Of an output whose shape a launch sets. `described` takes it over.
  std::shared_ptr<const ops::ResultShape> result_shape;
};

// All that a plan may depend on besides its arguments.
struct Conditions {
  const runtime::Settings* settings;
  bool saturates;

  static Conditions now();
  bool operator==(const Conditions&) const = default;
};

// Holds copies, since a caller may destroy its descriptors once the first phase has returned.
struct Executor {
  const ops::Operator* op;
  runtime::Task task;
  std::vector<int64_t> first_bytes;  // By slot: from tensorData to the operand's address.
  bool repeatable;
  bool has_new_addresses;
  // Under which a first phase would give this very task for tensors that lie elsewhere and apart.
  // Empty if there are none.
  std::optional<Conditions> reusable_under;

  // Only for the first phase. They are here so that a reused executor allocates nothing.
  std::vector<TensorObject*> descriptors;  // By slot.
  std::vector<ops::Tensor> tensors;        // By slot.
  std::vector<size_t> first_slots;         // By parameter, with the end as the last.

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

// A descriptor, with the shape that the last launch into it has set.
TensorObject& described(std::string_view name, const aclTensor* handle);

void require_aligned(std::string_view name, const void* data, DType dtype);

}  // namespace hostnpu::api
