#include "api/objects/plan_key.h"

#include <bit>

namespace hostnpu::api {
namespace {

class KeyWriter {
 public:
  KeyWriter(bridge::CallKey& key, Executor& executor) : key_(key), executor_(executor) {}

  void add(const ops::Parameter& parameter, const hostnpuArgument& argument) {
    using ops::Kind;
    if (parameter.kind == Kind::Real) return key_.add(std::bit_cast<uint64_t>(argument.real));
    if (parameter.kind >= Kind::DType) return key_.add(argument.integer);
    const void* const handle = argument.pointer;
    key_.add(handle != nullptr ? 1 : 0);
    if (handle == nullptr) return;
    switch (parameter.kind) {
      case Kind::Tensor:
        return add_tensor(parameter, static_cast<const aclTensor*>(handle));
      case Kind::TensorList:
        return add_items(tensor_lists, handle, [&](auto* item) { add_tensor(parameter, item); });
      case Kind::Scalar:
        return add_scalar(static_cast<const aclScalar*>(handle));
      case Kind::ScalarList:
        return add_items(scalar_lists, handle, [&](auto* item) { add_scalar(item); });
      case Kind::IntArray:
        return add_items(int_arrays, handle, [&](int64_t item) { key_.add(item); });
      case Kind::FloatArray:
        return add_items(float_arrays, handle,
                         [&](float item) { key_.add(std::bit_cast<uint32_t>(item)); });
      case Kind::BoolArray:
        return add_items(bool_arrays, handle, [&](bool item) { key_.add(item ? 1 : 0); });
      default:
        return key_.add_bytes(handle, std::strlen(static_cast<const char*>(handle)));
    }
  }

 private:
  void add_tensor(const ops::Parameter& parameter, const aclTensor* handle) {
    if (!tensors.is_live(handle)) return key_.give_up();
    TensorObject& tensor = described(parameter.name, handle);
    executor_.descriptors.push_back(&tensor);
    key_.add(static_cast<uint64_t>(tensor.dtype) << 32 | static_cast<uint32_t>(tensor.format));
    key_.add_all(tensor.shape);
    for (const int64_t stride : tensor.strides) key_.add(stride);
    key_.add(tensor.offset * bits_of(tensor.dtype) % 8);
    if (parameter.unaligned) key_.add(reinterpret_cast<uintptr_t>(tensor.data) % alignof(int64_t));
  }

  void add_scalar(const aclScalar* handle) {
    if (!scalars.is_live(handle)) return key_.give_up();
    const Scalar& scalar = scalars.get("scalar", handle);
    key_.add(static_cast<uint64_t>(scalar.dtype()));
    key_.add_bytes(scalar.data(), size_of(DType::Complex128));
  }

  template <class Handle, class Items, class Add>
  void add_items(const ObjectTable<Handle, Items>& table, const void* pointer, const Add& add_one) {
    const auto* const handle = static_cast<const Handle*>(pointer);
    if (!table.is_live(handle)) return key_.give_up();
    const Items& items = table.get("list", handle);
    key_.add(items.size());
    for (size_t index = 0; index < items.size() && key_.is_complete(); ++index) {
      add_one(items[index]);
    }
  }

  bridge::CallKey& key_;
  Executor& executor_;
};

}  // namespace

void describe_call(const ops::Operator& op, const hostnpuArgument* given, Executor& executor,
                   bridge::CallKey& key) {
  key.add_address(&op);
  executor.descriptors.clear();
  KeyWriter writer(key, executor);
  for (size_t index = 0; index < op.parameters.size(); ++index) {
    writer.add(op.parameters[index], given[index]);
  }
}

}  // namespace hostnpu::api
