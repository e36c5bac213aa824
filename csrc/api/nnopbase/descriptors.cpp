// Creating, reading and destroying the descriptors that operators take.
#include <algorithm>
#include <functional>

#include "api/boundary.h"
#include "api/objects/objects.h"
#include "ops/checks.h"
#include "runtime/limits.h"

using namespace hostnpu;
using namespace hostnpu::api;
using runtime::kMaxArraySize;
using runtime::kMaxDescribedRank;
using runtime::kMaxElements;

namespace {

template <class T>
void check_array(const char* name, const T* values, uint64_t size, uint64_t limit) {
  if (size > limit) ops::refuse(name, " has ", size, " entries, but may have at most ", limit, '.');
  if (size > 0) require_pointer(name, values);
}

void assign_dims(std::vector<int64_t>& dims, const char* name, const int64_t* values,
                 uint64_t size) {
  check_array(name, values, size, kMaxDescribedRank);
  const std::span given(values, size);
  dims.resize(size);
  for (size_t axis = 0; axis < size; ++axis) {
    if (given[axis] < 0) ops::refuse(name, " is [", join(given), "], but may not be negative.");
    dims[axis] = given[axis];
  }
}

// a * b + c, held at the limit so that it cannot overflow.
int64_t bounded(int64_t a, int64_t b, int64_t c) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product >= kMaxElements) return kMaxElements;
  return std::min(product + c, kMaxElements);
}

// Sets the strides if they were not given, and the extent.
void measure(TensorObject& tensor, bool has_strides) {
  const size_t rank = tensor.shape.size();
  tensor.strides.resize(rank);
  int64_t count = 1;  // With empty axes counted as 1, since plans multiply the others.
  int64_t extent = 1;
  bool empty = false;
  for (size_t axis = rank; axis-- > 0;) {
    const int64_t size = std::max<int64_t>(tensor.shape[axis], 1);
    empty |= tensor.shape[axis] == 0;
    if (!has_strides) tensor.strides[axis] = count;
    count = bounded(count, size, 0);
    extent = bounded(size - 1, tensor.strides[axis], extent);
  }
  if (count == kMaxElements || bounded(tensor.offset, 1, extent) == kMaxElements) {
    ops::refuse("viewDims [", join(tensor.shape), "] with stride [", join(tensor.strides),
                "] and offset ", tensor.offset, " overflow: a view must span fewer than ",
                kMaxElements, " elements.");
  }
  tensor.extent = empty ? 0 : extent;
}

DType checked_dtype(aclDataType value) {
  const auto dtype = static_cast<DType>(value);
  if (dtype != DType::Undefined && info(dtype).name.empty()) {
    ops::refuse("dataType is ", static_cast<int>(value), ", but must be an aclDataType.");
  }
  return dtype;
}

template <class Handle, class Object, class Initialize>
Handle* create(const char* function, ObjectTable<Handle, Object>& table,
               const Initialize& initialize) {
  Handle* handle = nullptr;
  guarded(function, [&] { handle = table.create(initialize); });
  return handle;
}

template <class Handle, class Items, class T>
Handle* create_array(const char* function, ObjectTable<Handle, Items>& table, const T* values,
                     uint64_t size) {
  return create(function, table, [&](Items& items) {
    check_array("value", values, size, kMaxArraySize);
    items.assign(values, values + size);
  });
}

template <class Handle, class Object>
aclnnStatus destroy(const char* function, ObjectTable<Handle, Object>& table,
                    const Handle* handle) {
  if (handle == nullptr) return ACLNN_SUCCESS;
  return guarded(function, [&] { table.destroy("The argument", handle); });
}

// An item may stand in a list twice, or have been destroyed by its creator.
template <class List, class Item, class Object>
aclnnStatus destroy_list(const char* function, ObjectTable<List, std::vector<const Item*>>& lists,
                         ObjectTable<Item, Object>& items, const List* list) {
  if (list == nullptr) return ACLNN_SUCCESS;
  return guarded(function, [&] {
    for (const Item* item : lists.get("list", list)) {
      if (items.is_live(item)) items.destroy("An item", item);
    }
    lists.destroy("list", list);
  });
}

template <class Handle, class Object, class Value, class Read>
aclnnStatus get(const char* function, ObjectTable<Handle, Object>& table, const Handle* handle,
                Value* value, const Read& read) {
  return guarded(function, [&] {
    require_pointer("The result pointer", value);
    *value = static_cast<Value>(read(table.get("The first argument", handle)));
  });
}

aclnnStatus get_dims(const char* function, const aclTensor* tensor,
                     std::vector<int64_t> TensorObject::* member, int64_t** dims, uint64_t* size) {
  return get(function, tensors, tensor, size, [&](const TensorObject& /*object*/) {
    require_pointer("The result pointer", dims);
    const std::vector<int64_t>& values = described("tensor", tensor).*member;
    *dims = new int64_t[values.size()];
    std::copy(values.begin(), values.end(), *dims);
    return values.size();
  });
}

constexpr auto kSize = [](const auto& items) { return items.size(); };

}  // namespace

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData) {
  return create(__func__, tensors, [&](TensorObject& tensor) {
    tensor.dtype = checked_dtype(dataType);
    tensor.format = static_cast<Format>(format);
    assign_dims(tensor.shape, "viewDims", viewDims, viewDimsNum);
    if (stride != nullptr) assign_dims(tensor.strides, "stride", stride, viewDimsNum);
    // These are only kept. For an empty tensor llama.cpp gives a negative one.
    check_array("storageDims", storageDims, storageDimsNum, kMaxDescribedRank);
    tensor.storage_shape.assign(storageDims, storageDims + storageDimsNum);
    if (offset < 0) ops::refuse("offset is ", offset, ", but may not be negative.");
    tensor.offset = offset;
    tensor.data = tensorData;
    tensor.result_shape.reset();
    measure(tensor, stride != nullptr);
  });
}

aclScalar* aclCreateScalar(void* value, aclDataType dataType) {
  return create(__func__, scalars, [&](Scalar& scalar) {
    require_pointer("value", value);
    scalar = Scalar(value, checked_dtype(dataType));
  });
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  return create_array(__func__, int_arrays, value, size);
}

aclFloatArray* aclCreateFloatArray(const float* value, uint64_t size) {
  return create_array(__func__, float_arrays, value, size);
}

aclBoolArray* aclCreateBoolArray(const bool* value, uint64_t size) {
  return create_array(__func__, bool_arrays, reinterpret_cast<const uint8_t*>(value), size);
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  return create_array(__func__, tensor_lists, value, size);
}

aclScalarList* aclCreateScalarList(const aclScalar* const* value, uint64_t size) {
  return create_array(__func__, scalar_lists, value, size);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) { return destroy(__func__, tensors, tensor); }
aclnnStatus aclDestroyScalar(const aclScalar* scalar) { return destroy(__func__, scalars, scalar); }

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  return destroy(__func__, int_arrays, array);
}

aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) {
  return destroy(__func__, float_arrays, array);
}

aclnnStatus aclDestroyBoolArray(const aclBoolArray* array) {
  return destroy(__func__, bool_arrays, array);
}

aclnnStatus aclDestroyTensorList(const aclTensorList* list) {
  return destroy_list(__func__, tensor_lists, tensors, list);
}

aclnnStatus aclDestroyScalarList(const aclScalarList* list) {
  return destroy_list(__func__, scalar_lists, scalars, list);
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return get_dims(__func__, tensor, &TensorObject::shape, viewDims, viewDimsNum);
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** strides, uint64_t* stridesNum) {
  return get_dims(__func__, tensor, &TensorObject::strides, strides, stridesNum);
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims,
                               uint64_t* storageDimsNum) {
  return get_dims(__func__, tensor, &TensorObject::storage_shape, storageDims, storageDimsNum);
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return get(__func__, tensors, tensor, offset, std::mem_fn(&TensorObject::offset));
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return get(__func__, tensors, tensor, dataType, std::mem_fn(&TensorObject::dtype));
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) {
  return get(__func__, tensors, tensor, format, std::mem_fn(&TensorObject::format));
}

aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* size) {
  return get(__func__, int_arrays, array, size, kSize);
}

aclnnStatus aclGetFloatArraySize(const aclFloatArray* array, uint64_t* size) {
  return get(__func__, float_arrays, array, size, kSize);
}

aclnnStatus aclGetBoolArraySize(const aclBoolArray* array, uint64_t* size) {
  return get(__func__, bool_arrays, array, size, kSize);
}

aclnnStatus aclGetTensorListSize(const aclTensorList* list, uint64_t* size) {
  return get(__func__, tensor_lists, list, size, kSize);
}

aclnnStatus aclGetScalarListSize(const aclScalarList* list, uint64_t* size) {
  return get(__func__, scalar_lists, list, size, kSize);
}
