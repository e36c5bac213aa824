#include "api/objects/phases.h"

#include "api/boundary.h"
#include "hostnpu/operators.h"
#include "ops/checks.h"
#include "runtime/settings.h"

namespace hostnpu::api {

using ops::Kind;

// Copying this is several times as fast as the string instruction that GCC zeroes a new one with.
constexpr ops::Tensor kBlank;

template <class Visitor>
void Call::for_each_tensor(size_t index, const Visitor& visit) const {
  const ops::Parameter& parameter = op_.parameters[index];
  if (arguments_[index].pointer == nullptr) return;
  if (parameter.kind == Kind::Tensor) visit(tensors.get(parameter.name, handle<aclTensor>(index)));
  if (parameter.kind != Kind::TensorList) return;
  for (const aclTensor* item : tensor_lists.get(parameter.name, handle<aclTensorList>(index))) {
    visit(tensors.get(parameter.name, item));
  }
}

Call::Call(const ops::Operator& op, std::span<const Argument> arguments, Executor& executor)
    : op_(op), arguments_(arguments), executor_(executor) {
  const size_t count = arguments.size();
  for (size_t i = 0; i < count; ++i) check_handle(i);
  const runtime::Chip& chip = runtime::current_chip();
  ops::check_exists(op, chip);
  for (size_t i = 0; i < count; ++i) check_dtypes(i, chip);
  for (size_t i = 0; i < count; ++i) {
    for_each_tensor(i, [&](const TensorObject& object) {
      ops::check_format(op, op.parameters[i], object.format);
    });
  }
  executor.tensors.clear();
  executor.operands.clear();
  executor.first_bytes.clear();
  for (size_t i = 0; i < count; ++i) {
    first_slots_.at(i) = executor.tensors.size();
    for_each_tensor(i, [&](const TensorObject& object) { bind(op.parameters[i], object); });
  }
  first_slots_.at(count) = executor.tensors.size();
  // Only now have the tensors stopped moving.
  for (const ops::Tensor& tensor : executor.tensors) {
    executor.operands[tensor.slot].shape = {tensor.shape.begin(), tensor.shape.end()};
    executor.operands[tensor.slot].strides = {tensor.strides.begin(), tensor.strides.end()};
  }
}

// Whether a handle is live is found out where it is first read.
void Call::check_handle(size_t index) const {
  const ops::Parameter& parameter = op_.parameters[index];
  if (parameter.optional || parameter.kind == Kind::Number || parameter.kind == Kind::DType) return;
  require_pointer(parameter.name, arguments_[index].pointer);
}

void Call::check_dtypes(size_t index, const runtime::Chip& chip) const {
  const ops::Parameter& parameter = op_.parameters[index];
  const auto check = [&](DType dtype) { ops::check_dtype(op_, parameter, dtype, chip); };
  if (parameter.kind == Kind::DType) check(arguments_[index].dtype);
  if (parameter.kind == Kind::Scalar && arguments_[index].pointer != nullptr) {
    check(scalar(static_cast<int>(index)).dtype());
  }
  for_each_tensor(index, [&](const TensorObject& object) { check(object.dtype); });
}

void Call::bind(const ops::Parameter& parameter, const TensorObject& object) {
  ops::check_rank(op_, parameter, object.shape.size());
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
  ops::check_contiguity(parameter, tensor);

  const size_t bytes = object.extent == 0 ? 0 : (lead + object.extent * bits + 7) / 8;
  executor_.operands.push_back(
      {tensor.name, nullptr, bytes, tensor.dtype, {}, {}, parameter.access});
  executor_.first_bytes.push_back(first_bit / 8);
  executor_.place(slot, object.data);
}

ops::OptionalTensor Call::optional_tensor(int index) const {
  if (arguments_[index].pointer == nullptr) return std::nullopt;
  return tensor(index);
}

ops::TensorList Call::tensor_list(int index) const {
  ops::TensorList list;
  for (size_t slot = first_slots_[index]; slot < first_slots_[index + 1]; ++slot) {
    list.push_back(executor_.tensors[slot]);
  }
  return list;
}

const Scalar& Call::scalar(int index) const {
  return scalars.get(op_.parameters[index].name, handle<aclScalar>(index));
}

std::optional<Scalar> Call::optional_scalar(int index) const {
  if (arguments_[index].pointer == nullptr) return std::nullopt;
  return scalar(index);
}

std::span<const int64_t> Call::int_array(int index) const {
  if (arguments_[index].pointer == nullptr) return {};
  return int_arrays.get(op_.parameters[index].name, handle<aclIntArray>(index));
}

const std::vector<bool>& Call::bool_array(int index) const {
  return bool_arrays.get(op_.parameters[index].name, handle<aclBoolArray>(index));
}

std::string_view Call::string(int index) const { return handle<char>(index); }

aclnnStatus first_phase(const ops::Operator& op, std::span<const Argument> arguments,
                        uint64_t* workspace_size, aclOpExecutor** executor, MakePlan make_plan,
                        const void* context) noexcept {
  return guarded(op.first_phase, [&] {
    require_pointer("workspaceSize", workspace_size);
    require_pointer("executor", executor);
    try {
      *executor = executors.create([&](Executor& object) {
        object.plan = std::make_shared<ops::Plan>(make_plan(context, Call(op, arguments, object)));
        for (const int slot : object.plan->only_read_slots()) {
          object.operands[slot].access = runtime::Access::Read;
        }
        object.op = &op;
        object.repeatable = false;
        *workspace_size = object.plan->workspace_bytes();
      });
    } catch (const ops::Unimplemented& limit) {
      fail(limit.status(), limit.what(), " " HOSTNPU_KERNEL_LIMIT);
    }
  });
}

aclnnStatus second_phase(const ops::Operator& op, void* workspace, uint64_t workspace_size,
                         aclOpExecutor* executor, aclrtStream stream) noexcept {
  return guarded(op.name, [&] {
    const Executor& object = executors.get("executor", executor);
    if (object.op != &op) {
      ops::refuse("executor was made by ", object.op->first_phase, ", but must be made by ",
                  op.first_phase, '.');
    }
    const uint64_t needed = object.plan->workspace_bytes();
    if (workspace_size < needed) {
      ops::refuse("workspaceSize is ", workspace_size, ", but must be at least ", needed, '.');
    }
    if (needed > 0) {
      require_pointer("workspace", workspace);
      require_aligned("workspace", workspace, DType::Int64);
    }
    runtime::submit(stream, {op.name, object.operands, needed > 0 ? workspace : nullptr, needed},
                    object.plan);
    if (!object.repeatable) executors.destroy("executor", executor);
  });
}

}  // namespace hostnpu::api
