#include "api/objects/phases.h"

#include "api/boundary.h"
#include "hostnpu/operators.h"
#include "ops/checks.h"
#include "runtime/settings.h"

namespace hostnpu::api {

using ops::Kind;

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
    : op_(op), arguments_(arguments), bound_(executor.tensors) {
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
  bound_.clear();
  for (size_t i = 0; i < count; ++i) {
    first_slots_.at(i) = bound_.size();
    for_each_tensor(i, [&](const TensorObject& object) { bind(op.parameters[i], object); });
  }
  first_slots_.at(count) = bound_.size();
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
  require_aligned(parameter.name, object.data, object.dtype);
  // A view of 4-bit elements may start in the middle of a byte.
  const int64_t bits = bits_of(object.dtype);
  const int64_t first_bit = object.offset * bits;
  const int64_t lead = first_bit % 8;
  const auto slot = static_cast<int>(bound_.size());
  bound_.push_back(
      {{parameter.name, object.dtype, object.format, Dims(object.shape), Dims(object.strides), slot,
        lead == 0 ? 0 : lead / bits},
       parameter.access,
       object.data,
       first_bit / 8,
       object.extent == 0 ? 0 : static_cast<size_t>(lead + object.extent * bits + 7) / 8});
  ops::check_contiguity(parameter, bound_.back().tensor);
}

ops::OptionalTensor Call::optional_tensor(int index) const {
  if (arguments_[index].pointer == nullptr) return std::nullopt;
  return tensor(index);
}

ops::TensorList Call::tensor_list(int index) const {
  ops::TensorList list;
  for (size_t slot = first_slots_[index]; slot < first_slots_[index + 1]; ++slot) {
    list.push_back(bound_[slot].tensor);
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
          object.tensors[slot].access = runtime::Access::Read;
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

    // Few operators have more tensors than this, so most launches allocate nothing here.
    std::array<runtime::Operand, 8> few;
    std::vector<runtime::Operand> many(object.tensors.size() > few.size() ? object.tensors.size()
                                                                          : 0);
    const std::span operands(many.empty() ? few.data() : many.data(), object.tensors.size());
    for (const BoundTensor& bound : object.tensors) {
      const ops::Tensor& tensor = bound.tensor;
      // As integers, since the pointer is the caller's and may be anything.
      const uintptr_t address = reinterpret_cast<uintptr_t>(bound.data) + bound.first_byte;
      operands[tensor.slot] = {tensor.name,
                               reinterpret_cast<const void*>(address),  // NOLINT(*-int-to-ptr)
                               bound.bytes,
                               tensor.dtype,
                               {tensor.shape.begin(), tensor.shape.end()},
                               {tensor.strides.begin(), tensor.strides.end()},
                               bound.access};
    }
    runtime::submit(stream, {op.name, operands, needed > 0 ? workspace : nullptr, needed},
                    object.plan);
    if (!object.repeatable) executors.destroy("executor", executor);
  });
}

}  // namespace hostnpu::api
