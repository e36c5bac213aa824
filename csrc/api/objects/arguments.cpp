#include "api/objects/arguments.h"

#include <algorithm>

#include "ops/checks.h"
#include "runtime/settings.h"

namespace hostnpu::api {

using ops::Kind;

// Copying this is several times as fast as the string instruction that GCC zeroes a new one with.
constexpr ops::Tensor kBlank;

template <class Visit>
void Arguments::for_each_tensor(const Visit& visit) const {
  for (int index = 0; index < count_; ++index) {
    for (const TensorObject* object : descriptors_of(index)) visit(op_.parameters[index], *object);
  }
}

template <class Visit>
void Arguments::for_each_dtype(const Visit& visit) const {
  for (int index = 0; index < count_; ++index) {
    const ops::Parameter& parameter = op_.parameters[index];
    for (const TensorObject* object : descriptors_of(index)) {
      // The vendor's adapter gives an index without elements any dtype.
      const bool is_index = parameter.kernel_dtypes.mask() == dtypes::kIndex.mask();
      const bool is_blank = is_index && object->extent == 0 && bits_of(object->dtype) >= 8;
      visit(parameter, is_blank ? DType::Int64 : object->dtype);
    }
    if (parameter.kind == Kind::DType) visit(parameter, dtype(index));
    if (parameter.kind == Kind::Scalar && given_[index].pointer != nullptr) {
      visit(parameter, scalar(index).dtype());
    }
    if (parameter.kind != Kind::ScalarList) continue;
    for (const Scalar& item : scalar_list(index)) visit(parameter, item.dtype());
  }
}

Arguments::Arguments(const ops::Operator& op, const hostnpuArgument* given, Executor& executor,
                     Route route)
    : op_(op), given_(given), executor_(executor), count_(static_cast<int>(op.parameters.size())) {
  for (int index = 0; index < count_; ++index) {
    const ops::Parameter& parameter = op.parameters[index];
    if (parameter.optional || parameter.kind >= Kind::DType) continue;
    require_pointer(parameter.name, given[index].pointer);
  }
  const runtime::Chip& chip = runtime::current_chip();
  ops::check_exists(op, chip);
  find_descriptors();
  check_card(chip);
  route == Route::Kernel ? check_kernel(chip) : check_host(chip);
  executor.tensors.clear();
  executor.task.operands.clear();
  executor.first_bytes.clear();
  for_each_tensor(
      [&](const auto& parameter, const auto& object) { bind(parameter, object, chip); });
}

void Arguments::find_descriptors() {
  std::vector<TensorObject*>& found = executor_.descriptors;
  found.clear();
  executor_.first_slots.resize(count_ + 1);
  for (int index = 0; index < count_; ++index) {
    const ops::Parameter& parameter = op_.parameters[index];
    executor_.first_slots[index] = found.size();
    if (parameter.kind == Kind::Tensor && given_[index].pointer != nullptr) {
      found.push_back(&described(parameter.name, handle<aclTensor>(index)));
    }
    if (parameter.kind != Kind::TensorList) continue;
    for (const aclTensor* item : items(tensor_lists, index)) {
      found.push_back(&described(parameter.name, item));
    }
  }
  executor_.first_slots[count_] = found.size();
}

std::span<TensorObject* const> Arguments::descriptors_of(int index) const {
  TensorObject* const* const all = executor_.descriptors.data();
  return {all + executor_.first_slots[index], all + executor_.first_slots[index + 1]};
}

void Arguments::check_card(const runtime::Chip& chip) const {
  for_each_dtype([&](const auto& parameter, DType one) { ops::check_dtype(parameter, one, chip); });
  for_each_tensor([&](const auto& parameter, const TensorObject& object) {
    ops::check_format(parameter, object.format, chip);
  });
  for_each_tensor([&](const auto& parameter, const TensorObject& object) {
    ops::check_rank(parameter, object.shape.size(), chip);
  });
  for (int index = 0; index < count_; ++index) {
    const ops::Parameter& parameter = op_.parameters[index];
    if (parameter.kind == Kind::Integer) ops::check_value(parameter, integer(index), chip);
    for (const ops::CardRule& rule : parameter.card) {
      if (!rule.same_dtype || !rule.chips.contains(*chip.family)) continue;
      const auto models = descriptors_of(*rule.same_dtype);
      for (const TensorObject* object : descriptors_of(index)) {
        if (!models.empty()) ops::require_dtype(parameter.name, object->dtype, models[0]->dtype);
      }
    }
  }
}

void Arguments::check_kernel(const runtime::Chip& chip) const {
  if (!op_.implemented) ops::lacks("hostnpu does not implement this operator.");
  for_each_dtype([&](const ops::Parameter& parameter, DType one) {
    if (parameter.kernel_dtypes.empty()) return;  // For require_unused.
    if (!(parameter.kernel_dtypes & ops::storable_dtypes(parameter, *chip.family)).contains(one)) {
      ops::lacks_dtype(parameter, one, chip);
    }
  });
}

void Arguments::check_host(const runtime::Chip& chip) const {
  const DTypeSet shared = dtypes::kBase | dtypes::kWide | dtypes::kBFloat16 | dtypes::kComplex32 |
                          DTypeSet{DType::Float8E5M2, DType::Float8E4M3FN};
  for_each_dtype([&](const ops::Parameter& parameter, DType one) {
    if (!(shared & chip.family->dtypes).contains(one)) ops::lacks_dtype(parameter, one, chip);
  });
}

void Arguments::bind(const ops::Parameter& parameter, const TensorObject& object,
                     const runtime::Chip& chip) {
  ops::check_kernel_rank(parameter, object.shape.size());
  // A view of 4-bit elements may start in the middle of a byte.
  const int64_t bits = bits_of(object.dtype);
  const int64_t first_bit = object.offset * bits;
  const int64_t lead = first_bit % 8;
  const size_t slot = executor_.tensors.size();
  ops::Tensor& tensor = executor_.tensors.emplace_back(kBlank);
  tensor.name = parameter.name;
  tensor.dtype = object.dtype;
  tensor.format = object.format;
  for (const int64_t size : object.shape) tensor.shape.push_back(size);
  for (const int64_t stride : object.strides) tensor.strides.push_back(stride);
  tensor.slot = static_cast<int>(slot);
  tensor.offset = lead == 0 ? 0 : lead / bits;
  ops::check_contiguity(parameter, tensor, chip);

  const size_t bytes = object.extent == 0 ? 0 : (lead + object.extent * bits + 7) / 8;
  if (parameter.unaligned &&
      reinterpret_cast<uintptr_t>(object.data) % size_of(object.dtype) != 0) {
    executor_.task.operands.push_back(
        {tensor.name, nullptr, bytes, DType::UInt8, {}, {}, parameter.access});
  } else {
    executor_.task.operands.push_back({tensor.name, nullptr, bytes, tensor.dtype, object.shape,
                                       object.strides, parameter.access});
  }
  executor_.first_bytes.push_back(first_bit / 8);
  executor_.place(slot, object.data);
}

void Arguments::require_unused(int index) const {
  const ops::Parameter& parameter = op_.parameters[index];
  const bool is_used =
      (parameter.kind == Kind::Integer && integer(index) != 0) ||
      (parameter.kind == Kind::Real && real(index) != 0) ||
      (parameter.kind == Kind::IntArray && !int_array(index).empty()) ||
      std::ranges::any_of(descriptors_of(index), [](const auto* each) { return each->extent > 0; });
  if (is_used) ops::lacks(parameter.name, " is given, but is not implemented.");
}

ops::OptionalTensor Arguments::optional_tensor(int index) const {
  if (given_[index].pointer == nullptr) return std::nullopt;
  return tensor(index);
}

ops::TensorList Arguments::tensor_list(int index) const {
  const ops::Tensor* const all = executor_.tensors.data();
  return {all + executor_.first_slots[index], all + executor_.first_slots[index + 1]};
}

const Scalar& Arguments::scalar(int index) const {
  return scalars.get(op_.parameters[index].name, handle<aclScalar>(index));
}

std::optional<Scalar> Arguments::optional_scalar(int index) const {
  if (given_[index].pointer == nullptr) return std::nullopt;
  return scalar(index);
}

ops::ScalarList Arguments::scalar_list(int index) const {
  ops::ScalarList list;
  for (const aclScalar* item : items(scalar_lists, index)) {
    list.push_back(scalars.get(op_.parameters[index].name, item));
  }
  return list;
}

std::string_view Arguments::string(int index) const {
  return given_[index].pointer == nullptr ? "" : handle<char>(index);
}

}  // namespace hostnpu::api
