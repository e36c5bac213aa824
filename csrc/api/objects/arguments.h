// The arguments of a first phase once they have passed the checks of their row, by position, in the
// types that plans take.
#pragma once

#include <optional>

#include "api/objects/objects.h"
#include "hostnpu/operators.h"

namespace hostnpu::api {

enum class Route : uint8_t { Kernel, Host };

// An absent list, array or string is an empty one.
class Arguments {
 public:
  // Applies the checks, and binds the tensors to `executor`.
  Arguments(const ops::Operator& op, const hostnpuArgument* given, Executor& executor, Route route);

  const ops::Operator& op() const { return op_; }

  const ops::Tensor& tensor(int index) const {
    return executor_.tensors[executor_.first_slots[index]];
  }
  ops::OptionalTensor optional_tensor(int index) const;
  ops::TensorList tensor_list(int index) const;
  const Scalar& scalar(int index) const;
  std::optional<Scalar> optional_scalar(int index) const;
  ops::ScalarList scalar_list(int index) const;
  std::span<const int64_t> int_array(int index) const { return items(int_arrays, index); }
  std::span<const float> float_array(int index) const { return items(float_arrays, index); }
  const std::vector<bool>& bool_array(int index) const { return items(bool_arrays, index); }
  std::string_view string(int index) const;
  DType dtype(int index) const { return static_cast<DType>(given_[index].integer); }
  int64_t integer(int index) const { return given_[index].integer; }
  double real(int index) const { return given_[index].real; }

  // For a parameter that our kernel lacks: it must be null, empty or 0.
  void require_unused(int index) const;

  // The descriptor that one of the executor's tensors came from.
  TensorObject& descriptor(int slot) const { return *executor_.descriptors[slot]; }
  // Of a tensor or a list of them. Null if there is none.
  const TensorObject* first_descriptor(int index) const {
    return descriptors_of(index).empty() ? nullptr : descriptors_of(index)[0];
  }

 private:
  template <class Handle>
  const Handle* handle(int index) const {
    return static_cast<const Handle*>(given_[index].pointer);
  }

  template <class Handle, class Items>
  const Items& items(const ObjectTable<Handle, Items>& table, int index) const {
    static const auto& none = *new Items;
    if (given_[index].pointer == nullptr) return none;
    return table.get(op_.parameters[index].name, handle<Handle>(index));
  }

  void find_descriptors();
  std::span<TensorObject* const> descriptors_of(int index) const;
  template <class Visit>
  void for_each_tensor(const Visit& visit) const;
  template <class Visit>
  void for_each_dtype(const Visit& visit) const;

  void check_card(const runtime::Chip& chip) const;
  void check_kernel(const runtime::Chip& chip) const;
  void check_host(const runtime::Chip& chip) const;
  void bind(const ops::Parameter& parameter, const TensorObject& object, const runtime::Chip& chip);

  const ops::Operator& op_;
  const hostnpuArgument* given_;
  Executor& executor_;
  int count_;
};

}  // namespace hostnpu::api
