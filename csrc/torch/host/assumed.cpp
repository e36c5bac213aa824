#include "torch/host/assumed.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/ops/count_nonzero.h>

#include "hostnpu/dry.h"
#include "torch/client/status.h"
#include "torch/rules/modes.h"
#include "torch/rules/schema.h"
#include "torch/tensor/extent.h"

namespace hostnpu::backend {
namespace {

using torch::jit::Stack;

struct SizedCall {
  const c10::OperatorHandle& op;
  c10::ArrayRef<c10::IValue> arguments;
  const Stack& on_host;

  const at::Tensor& tensor(size_t position) const { return arguments[position].toTensor(); }
  const c10::IValue& named(const char* name) const {
    return arguments[op.schema().argumentIndexWithName(name).value_or(0)];
  }

  // `host` is the CPU's alias of `mask`.
  int64_t count_true(const at::Tensor& mask, const at::Tensor& host) const {
    hostnpuKnowledge knowledge = HOSTNPU_VALUES_KNOWN;
    if (!mask.is_cpu()) {
      const hostnpuOperand operand = operand_of(mask, HOSTNPU_ACCESS_READ);
      check(hostnpuForesee(&operand, 1, &knowledge), "hostnpuForesee");
    }
    if (knowledge == HOSTNPU_VALUES_UNKNOWN) {
      report_assumption(op, "that all of its elements are true");
      return mask.numel();
    }
    if (knowledge == HOSTNPU_VALUES_GUESSED) report_assumption(op, kPlaceholdersHold);
    return at::count_nonzero(host).item<int64_t>();
  }
};

at::Tensor shaped(c10::IntArrayRef sizes, c10::ScalarType dtype = c10::kLong) {
  return at::detail::empty_meta(sizes, dtype);
}

Stack nonzero_results(const SizedCall& call) {
  const at::Tensor& mask = call.tensor(0);
  return {shaped({call.count_true(mask, call.on_host[0].toTensor()), mask.dim()})};
}

Stack masked_select_results(const SizedCall& call) {
  const at::Tensor& mask = call.tensor(1);
  const int64_t all = c10::multiply_integers(at::infer_size(call.tensor(0).sizes(), mask.sizes()));
  const int64_t repeats = all / std::max<int64_t>(mask.numel(), 1);
  return {shaped({repeats * call.count_true(mask, call.on_host[1].toTensor())},
                 call.tensor(0).scalar_type())};
}

// A mask selects as one list of indices for each of its axes would.
Stack index_results(const SizedCall& call) {
  const c10::ArrayRef<c10::IValue> given = call.arguments[1].toListRef();
  c10::List<std::optional<at::Tensor>> indices;
  for (size_t place = 0; place < given.size(); ++place) {
    const auto index = given[place].toOptional<at::Tensor>();
    if (!index || (index->scalar_type() != c10::kBool && index->scalar_type() != c10::kByte)) {
      indices.push_back(index);
      continue;
    }
    const int64_t count = call.count_true(*index, call.on_host[1].toListRef()[place].toTensor());
    for (int64_t axis = 0; axis < index->dim(); ++axis) indices.push_back(shaped({count}));
  }
  const auto meta = call_meta(call.op, {call.arguments[0], indices});
  return meta ? meta->results : Stack();
}

Stack unique_results(const SizedCall& call) {
  report_assumption(call.op, "that they are all different");
  const at::Tensor& values = call.tensor(0);
  const c10::IValue& axis = call.named("dim");
  const int64_t count = axis.isInt() ? values.size(axis.toInt()) : values.numel();
  const c10::DimVector flat{count};
  const c10::DimVector none{0};
  const c10::DimVector sizes(values.sizes());
  Stack results{shaped(axis.isInt() ? sizes : flat, values.scalar_type()),
                shaped(!call.named("return_inverse").toBool() ? none
                       : axis.isInt()                         ? flat
                                                              : sizes)};
  if (call.op.schema().returns().size() > results.size()) {
    results.emplace_back(shaped(call.named("return_counts").toBool() ? flat : none));
  }
  return results;
}

Stack bincount_results(const SizedCall& call) {
  report_assumption(call.op, "that they are less than minlength");
  const auto weights = call.named("weights").toOptional<at::Tensor>();
  const c10::ScalarType dtype = !weights || !weights->defined()         ? c10::kLong
                                : weights->scalar_type() == c10::kFloat ? c10::kFloat
                                                                        : c10::kDouble;
  return {shaped({std::max<int64_t>(call.named("minlength").toInt(), 1)}, dtype)};
}

Stack repeat_results(const SizedCall& call) {
  report_assumption(call.op, "that each count is 1");
  return {shaped({call.tensor(0).numel()}, call.tensor(0).scalar_type())};
}

Stack equal_results(const SizedCall& call) {
  report_assumption(call.op, "that they are equal");
  return {call.tensor(0).sizes() == call.tensor(1).sizes()};
}

constexpr std::pair<std::string_view, Stack (*)(const SizedCall&)> kSizeRules[] = {
    {"_unique", unique_results},
    {"_unique2", unique_results},
    {"bincount", bincount_results},
    {"equal", equal_results},
    {"index", index_results},
    {"masked_select", masked_select_results},
    {"nonzero", nonzero_results},
    {"repeat_interleave", repeat_results},
    {"unique_consecutive", unique_results},
    {"unique_dim", unique_results},
    {"unique_dim_consecutive", unique_results},
};

}  // namespace

void report_assumption(const c10::OperatorHandle& op, std::string_view assumption) {
  const std::string message = c10::str(
      "What ", op.operator_name().name,
      " gives depends on values that the dry run did not compute. It assumed ", assumption, '.');
  report(HOSTNPU_FINDING_ASSUMED, message);
}

std::optional<MetaCall> assume_results(const c10::OperatorHandle& op,
                                       c10::ArrayRef<c10::IValue> arguments,
                                       const torch::jit::Stack& on_host) {
  if (op.schema().is_mutable()) return std::nullopt;
  for (const auto& [name, rule] : kSizeRules) {
    if (name != base_name(op.operator_name())) continue;
    Stack results = rule({op, arguments, on_host});
    if (!results.empty()) return MetaCall{arguments.vec(), std::move(results)};
  }
  return std::nullopt;
}

}  // namespace hostnpu::backend
