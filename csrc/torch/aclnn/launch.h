// Calls a two-phase operator with PyTorch's values: launch(ACLNN(Mul), self, other, out).
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <type_traits>

#include "aclnn/aclnn_base.h"
#include "torch/client/dtype.h"
#include "torch/device/rows.h"

// The arguments of `launch` are checked against the real prototype, so include its header.
#define ACLNN(name) \
  ::hostnpu::backend::Operator { "aclnn" #name, aclnn##name##GetWorkspaceSize, aclnn##name }

namespace hostnpu::backend {

using SecondPhase = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

template <class FirstPhase>
struct Operator {
  const char* name;
  FirstPhase first_phase;
  SecondPhase second_phase;
};
template <class FirstPhase>
Operator(const char*, FirstPhase, SecondPhase) -> Operator<FirstPhase>;

// Thrown for a dtype, rank or option that our kernel lacks. Out of a kernel registered through
// native.h it sends the call to the host route, so nothing may have been written before it.
class NotNative : public c10::Error {
 public:
  explicit NotNative(const std::string& message = "not a native case") : c10::Error(message) {}
};

// A tensor's memory under another description. The offset counts elements of `dtype`.
struct Relabelled {
  const at::Tensor& tensor;
  aclDataType dtype;
  c10::IntArrayRef sizes;
  c10::IntArrayRef strides;
  int64_t offset;
  aclFormat format = ACL_FORMAT_ND;
};

namespace detail {

template <class Handle, aclnnStatus (*kDestroy)(const Handle*)>
class Owned {
 public:
  explicit Owned(Handle* handle) : handle_(handle) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { kDestroy(handle_); }

  operator Handle*() const { return handle_; }

 private:
  Handle* handle_;
};

using OwnedTensor = Owned<aclTensor, aclDestroyTensor>;
using OwnedScalar = Owned<aclScalar, aclDestroyScalar>;

// Makes the descriptors of one call, and notes its device.
class Describer {
 public:
  // An undefined or absent argument becomes null. `written` unshares a copy-on-write storage.
  OwnedTensor operator()(const at::Tensor& tensor, bool written);
  OwnedTensor operator()(const std::optional<at::Tensor>& tensor, bool written);
  OwnedTensor operator()(const Relabelled& view, bool written);
  Owned<aclTensorList, aclDestroyTensorList> operator()(at::TensorList tensors, bool written);
  OwnedScalar operator()(const c10::Scalar& scalar, bool /*written*/);
  OwnedScalar operator()(const std::optional<c10::Scalar>& scalar, bool /*written*/);
  Owned<aclIntArray, aclDestroyIntArray> operator()(c10::IntArrayRef values, bool /*written*/);
  Owned<aclBoolArray, aclDestroyBoolArray> operator()(c10::ArrayRef<bool> flags, bool /*written*/);
  Owned<aclFloatArray, aclDestroyFloatArray> operator()(c10::ArrayRef<float> values,
                                                        bool /*written*/);
  Owned<aclScalarList, aclDestroyScalarList> operator()(c10::ArrayRef<c10::Scalar> scalars,
                                                        bool /*written*/);

  // Says whose descriptors come next, since a call's arguments are evaluated in any order.
  void start(size_t parameter) { parameter_ = parameter; }

  c10::DeviceIndex device() const { return device_; }

 private:
  aclTensor* create(const at::Tensor& tensor, bool written);
  aclTensor* create(const Relabelled& view, bool written);

  c10::DeviceIndex device_ = -1;
  size_t parameter_ = 0;
};

template <class Parameter, class Argument>
decltype(auto) describe(Describer& describer, [[maybe_unused]] size_t position,
                        const Argument& argument) {
  if constexpr (std::is_same_v<Argument, c10::ScalarType>) {
    return to_acl(argument);
  } else if constexpr (std::is_same_v<Parameter, char*>) {
    return const_cast<char*>(static_cast<const char*>(argument));
  } else if constexpr (!std::is_pointer_v<Parameter> || std::is_null_pointer_v<Argument>) {
    return static_cast<Parameter>(argument);
  } else {
    describer.start(position);
    return describer(argument, !std::is_const_v<std::remove_pointer_t<Parameter>>);
  }
}

struct Planned {
  aclnnStatus status = ACLNN_SUCCESS;
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
};

// Raises what the first phase refused, or allocates the workspace and runs the second.
void run(const char* name, const Planned& planned, SecondPhase second_phase,
         c10::DeviceIndex device);

}  // namespace detail

// Runs on the current stream of the tensors' device. A fault of the kernel, such as an index out
// of range, is raised here and not at the next synchronisation.
template <class... Parameters, class... Arguments>
void launch(const Operator<aclnnStatus (*)(Parameters...)>& op, const Arguments&... arguments) {
  static_assert(sizeof...(Arguments) + 2 == sizeof...(Parameters), "wrong number of arguments");
  detail::Describer describer;
  detail::Planned planned;
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    planned.status =
        op.first_phase(detail::describe<std::tuple_element_t<kIndex, std::tuple<Parameters...>>>(
                           describer, kIndex, arguments)...,
                       &planned.workspace_size, &planned.executor);
  }(std::index_sequence_for<Arguments...>{});
  detail::run(op.name, planned, op.second_phase, describer.device());
}

}  // namespace hostnpu::backend
