#include "torch/aclnn/launch.h"

#include "torch/aclnn/repeat.h"
#include "torch/client/status.h"
#include "torch/device/allocator.h"
#include "torch/device/effects.h"
#include "torch/device/streams.h"
#include "torch/tensor/extent.h"

namespace hostnpu::backend {

namespace detail {
namespace {

template <class Handle>
Handle* created(Handle* handle, const char* call) {
  if (handle == nullptr) throw_status(ACLNN_ERR_PARAM_INVALID, call);
  return handle;
}

template <class T>
aclScalar* create_scalar(T value, aclDataType dtype) {
  return created(aclCreateScalar(&value, dtype), "aclCreateScalar");
}

aclScalar* describe_scalar(const c10::Scalar& scalar) {
  switch (scalar.type()) {
    case c10::kBool:
      return create_scalar(scalar.toBool(), ACL_BOOL);
    case c10::kLong:
      return create_scalar(scalar.toLong(), ACL_INT64);
    case c10::kComplexDouble:
      return create_scalar(scalar.toComplexDouble(), ACL_COMPLEX128);
    default:
      return create_scalar(scalar.toDouble(), ACL_DOUBLE);
  }
}

// The list owns its items, once it exists.
template <class Values, class CreateItem, class List, class Item>
List* create_list(const Values& values, const CreateItem& create_item,
                  List* (*create)(const Item* const*, uint64_t),
                  aclnnStatus (*destroy_item)(const Item*)) {
  c10::SmallVector<const Item*, 8> items;
  try {
    for (const auto& value : values) items.push_back(create_item(value));
    return created(create(items.data(), items.size()), "creating a list");
  } catch (...) {
    for (const Item* item : items) destroy_item(item);
    throw;
  }
}

[[noreturn]] void throw_refusal(const char* name, aclnnStatus status) {
  note_effect();  // A kernel may go on with another launch.
  const char* recent = aclGetRecentErrMsg();
  const std::string_view messages = recent == nullptr ? "" : recent;
  const std::string_view newest = messages.substr(0, messages.find('\n'));
  const std::string text = c10::str("call ", name, " failed, error code is ", status,
                                    error_line(ErrorCode::AclCall), '\n', newest);
  if (status == HOSTNPU_ERROR_NOT_IMPLEMENTED) throw NotNative(text);
  TORCH_CHECK(false, text);
}

}  // namespace

aclTensor* Describer::create(const Relabelled& view, bool written) {
  const c10::TensorImpl& impl = *view.tensor.unsafeGetTensorImpl();
  const c10::Storage& storage = impl.storage();
  TORCH_CHECK(impl.device_type() == c10::DeviceType::PrivateUse1 &&
                  (device_ < 0 || device_ == impl.device().index()),
              "Expected all tensors to be on the same device. Expected NPU tensor, but got one on ",
              impl.device(), error_line(ErrorCode::OperatorType));
  device_ = impl.device().index();
  check_within_storage(view.tensor);
  note_described(parameter_, storage, written);
  void* data = written ? storage.mutable_data() : const_cast<void*>(storage.data());
  return created(aclCreateTensor(view.sizes.data(), view.sizes.size(), view.dtype,
                                 view.strides.data(), view.offset, view.format, nullptr, 0, data),
                 "aclCreateTensor");
}

aclTensor* Describer::create(const at::Tensor& tensor, bool written) {
  if (!tensor.defined()) return nullptr;
  return create({tensor, to_acl(tensor.scalar_type()), tensor.sizes(), tensor.strides(),
                 tensor.storage_offset()},
                written);
}

OwnedTensor Describer::operator()(const at::Tensor& tensor, bool written) {
  return OwnedTensor(create(tensor, written));
}

OwnedTensor Describer::operator()(const std::optional<at::Tensor>& tensor, bool written) {
  return OwnedTensor(tensor ? create(*tensor, written) : nullptr);
}

OwnedTensor Describer::operator()(const Relabelled& view, bool written) {
  return OwnedTensor(create(view, written));
}

Owned<aclTensorList, aclDestroyTensorList> Describer::operator()(at::TensorList tensors,
                                                                 bool written) {
  const auto create_item = [&](const at::Tensor& tensor) { return create(tensor, written); };
  return Owned<aclTensorList, aclDestroyTensorList>(
      create_list(tensors, create_item, aclCreateTensorList, aclDestroyTensor));
}

Owned<aclScalarList, aclDestroyScalarList> Describer::operator()(c10::ArrayRef<c10::Scalar> scalars,
                                                                 bool /*written*/) {
  return Owned<aclScalarList, aclDestroyScalarList>(
      create_list(scalars, describe_scalar, aclCreateScalarList, aclDestroyScalar));
}

OwnedScalar Describer::operator()(const c10::Scalar& scalar, bool /*written*/) {
  return OwnedScalar(describe_scalar(scalar));
}

OwnedScalar Describer::operator()(const std::optional<c10::Scalar>& scalar, bool written) {
  return scalar ? (*this)(*scalar, written) : OwnedScalar(nullptr);
}

Owned<aclIntArray, aclDestroyIntArray> Describer::operator()(c10::IntArrayRef values,
                                                             bool /*written*/) {
  return Owned<aclIntArray, aclDestroyIntArray>(
      created(aclCreateIntArray(values.data(), values.size()), "aclCreateIntArray"));
}

Owned<aclBoolArray, aclDestroyBoolArray> Describer::operator()(c10::ArrayRef<bool> flags,
                                                               bool /*written*/) {
  return Owned<aclBoolArray, aclDestroyBoolArray>(
      created(aclCreateBoolArray(flags.data(), flags.size()), "aclCreateBoolArray"));
}

Owned<aclFloatArray, aclDestroyFloatArray> Describer::operator()(c10::ArrayRef<float> values,
                                                                 bool /*written*/) {
  return Owned<aclFloatArray, aclDestroyFloatArray>(
      created(aclCreateFloatArray(values.data(), values.size()), "aclCreateFloatArray"));
}

void run(const char* name, const Planned& planned, SecondPhase second_phase,
         c10::DeviceIndex device) {
  if (planned.status != ACLNN_SUCCESS) throw_refusal(name, planned.status);
  const bool is_kept = offer_executor(name, planned.executor, planned.workspace_size, device);
  aclrtStream stream = nullptr;
  try {
    stream = current_stream(device);
    check(second_phase(allocate_workspace(planned.workspace_size, device).get(),
                       planned.workspace_size, planned.executor, stream),
          name);
  } catch (...) {
    if (!is_kept) aclDestroyAclOpExecutor(planned.executor);
    throw;
  }
  finish_launch(stream, name);
}

}  // namespace detail
}  // namespace hostnpu::backend
