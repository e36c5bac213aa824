// The two phases of every operator. The generated entry points are one call of these each.
#pragma once

#include <initializer_list>
#include <optional>

#include "api/objects/objects.h"

namespace hostnpu::api {

// An argument as the routine checks see it. Plain numbers are not checked, and stay empty.
struct Argument {
  Argument() = default;
  explicit Argument(const void* pointer) : pointer(pointer) {}
  explicit Argument(aclDataType dtype) : dtype(static_cast<DType>(dtype)) {}

  const void* pointer = nullptr;
  DType dtype = DType::Undefined;
};

// The arguments of a first phase once they have passed the routine checks, by position, in the
// types that plans take.
class Call {
 public:
  // Applies the checks, and binds the tensors to `executor`.
  Call(const ops::Operator& op, std::span<const Argument> arguments, Executor& executor);

  const ops::Tensor& tensor(int index) const { return executor_.tensors[first_slots_[index]]; }
  ops::OptionalTensor optional_tensor(int index) const;
  ops::TensorList tensor_list(int index) const;
  const Scalar& scalar(int index) const;
  std::optional<Scalar> optional_scalar(int index) const;
  std::span<const int64_t> int_array(int index) const;  // Empty if absent.
  const std::vector<bool>& bool_array(int index) const;
  std::string_view string(int index) const;
  DType dtype(int index) const { return arguments_[index].dtype; }

 private:
  static constexpr size_t kMaxParameters = 32;

  template <class Handle>
  const Handle* handle(size_t index) const {
    return static_cast<const Handle*>(arguments_[index].pointer);
  }

  template <class Visitor>
  void for_each_tensor(size_t index, const Visitor& visit) const;

  void check_handle(size_t index) const;
  void check_dtypes(size_t index, const runtime::Chip& chip) const;
  void bind(const ops::Parameter& parameter, const TensorObject& object);

  const ops::Operator& op_;
  std::span<const Argument> arguments_;
  Executor& executor_;
  std::array<size_t, kMaxParameters + 1> first_slots_;
};

using MakePlan = ops::Plan (*)(const void* context, const Call& call);

aclnnStatus first_phase(const ops::Operator& op, std::span<const Argument> arguments,
                        uint64_t* workspace_size, aclOpExecutor** executor, MakePlan make_plan,
                        const void* context) noexcept;

template <class Planner>
aclnnStatus first_phase(const ops::Operator& op, std::initializer_list<Argument> arguments,
                        uint64_t* workspace_size, aclOpExecutor** executor,
                        const Planner& planner) {
  const MakePlan make_plan = [](const void* context, const Call& call) {
    return (*static_cast<const Planner*>(context))(call);
  };
  return first_phase(op, arguments, workspace_size, executor, make_plan, &planner);
}

aclnnStatus second_phase(const ops::Operator& op, void* workspace, uint64_t workspace_size,
                         aclOpExecutor* executor, aclrtStream stream) noexcept;

}  // namespace hostnpu::api
