#include "torch/collectives/reduction.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <limits>

#include "hostnpu/chips.h"
#include "torch/client/dtype.h"
#include "torch/client/status.h"
#include "torch/collectives/collective.h"

namespace hostnpu::backend::hccl {
namespace {

// A card takes bool and uint8 through int32. Gloo lacks int16 and uint64.
c10::ScalarType wire_dtype(c10::ScalarType dtype) {
  if (dtype == c10::kBool || dtype == c10::kByte || dtype == c10::kShort) return c10::kInt;
  return dtype == c10::kUInt64 ? c10::kLong : dtype;
}

at::Tensor as_tensor(Buffer buffer) {
  return at::from_blob(buffer.data, {buffer.count}, buffer.dtype);
}

void divide(const at::Tensor& sums, c10::ScalarType dtype, int ranks) {
  if (dtype == c10::kUInt64) {
    for (uint64_t& sum : std::span(static_cast<uint64_t*>(sums.data_ptr()), sums.numel())) {
      sum /= ranks;
    }
  } else if (sums.is_floating_point()) {
    sums.div_(ranks);
  } else {
    sums.div_(ranks, "trunc");
  }
}

// Gloo's minimum and maximum drop a NaN, so floats travel as integers that sort as they do, with
// NaN at the end that wins. This mapping is its own inverse.
void flip_negative(const at::Tensor& bits) {
  const int64_t width = 8 * static_cast<int64_t>(bits.itemsize());
  const int64_t magnitude = std::numeric_limits<int64_t>::max() >> (64 - width);
  bits.bitwise_xor_(bits.bitwise_right_shift(width - 1).bitwise_and_(magnitude));
}

void reduce_extreme(const at::Tensor& values, Combine combine, AllReduce all_reduce) {
  const bool is_double = values.scalar_type() == c10::kDouble;
  const at::Tensor wide = is_double ? values : values.to(c10::kFloat);
  const at::Tensor is_nan = wide.isnan();
  const at::Tensor keys = wide.view(is_double ? c10::kLong : c10::kInt);
  flip_negative(keys);
  const int64_t largest = is_double ? INT64_MAX : INT32_MAX;
  keys.masked_fill_(is_nan, combine == Combine::Max ? largest : -largest - 1);
  all_reduce({static_cast<std::byte*>(keys.data_ptr()), keys.numel(), keys.scalar_type()}, combine);
  flip_negative(keys);
  if (!wide.is_same(values)) values.copy_(wide);
}

}  // namespace

std::string why_irreducible(const Reducer& reducer, c10::ScalarType dtype) {
  const hostnpuChipTraits* traits = nullptr;
  check(hostnpuGetChipTraits(&traits), "hostnpuGetChipTraits");
  uint64_t accepted = traits->reductionDtypes;
  if (reducer.combine == Combine::Product) accepted &= ~traits->withoutProduct;
  if (reducer.combine == Combine::Min || reducer.combine == Combine::Max) {
    accepted &= ~traits->withoutExtremes;
  }
  // The adapter divides the sum in place.
  const bool needs_floats = reducer.averages && !traits->aclnnOnly;
  const auto takes = [&](c10::ScalarType one) {
    return has_dtype(accepted, one) && (!needs_floats || c10::isFloatingType(one));
  };
  if (takes(dtype)) return {};
  std::vector<std::string> names;
  for (int number = 0; number < c10::NumScalarTypes; ++number) {
    const auto other = static_cast<c10::ScalarType>(number);
    if (takes(other)) names.push_back(dtype_name(other));
  }
  return c10::str("Unsupported data type ", dtype_name(dtype), ". On ", aclrtGetSocName(),
                  ", ReduceOp.", reducer.name, " takes ", c10::Join(", ", names),
                  ". Cast the tensor to one of those.");
}

bool can_reduce(c10::ScalarType dtype) {
  const hostnpuChipTraits* traits = nullptr;
  check(hostnpuGetChipTraits(&traits), "hostnpuGetChipTraits");
  return has_dtype(traits->reductionDtypes, dtype) || dtype == c10::kShort || dtype == c10::kLong ||
         dtype == c10::kDouble;
}

void check_reducer(std::string_view call, const Reducer& reducer, c10::ScalarType dtype) {
  TORCH_CHECK(!reducer.scales || c10::isFloatingType(dtype), call, ": ReduceOp.", reducer.name,
              " takes floating-point tensors, but got ", dtype_name(dtype),
              error_line(ErrorCode::DistributedType));
}

size_t wire_bytes(const Reduction& reduction) {
  size_t bytes = 0;
  for (const Buffer& input : reduction.inputs) {
    bytes += input.count * std::max(c10::elementSize(input.dtype), sizeof(int32_t));
  }
  return bytes;
}

void accumulate(Buffer total, Buffer term, Combine combine) {
  const at::Tensor values = as_tensor(total);
  switch (combine) {
    case Combine::Sum:
      values.add_(as_tensor(term));
      break;
    case Combine::Product:
      values.mul_(as_tensor(term));
      break;
    case Combine::Min:
      values.clamp_max_(as_tensor(term));
      break;
    case Combine::Max:
      values.clamp_min_(as_tensor(term));
  }
}

void run(const Reduction& reduction, int ranks, AllReduce all_reduce, bool may_work_in_place) {
  const auto& [reducer, inputs, output, first] = reduction;
  int64_t count = 0;
  for (const Buffer& input : inputs) count += input.count;
  if (count == 0) return;

  const c10::ScalarType dtype = inputs.front().dtype;
  const c10::ScalarType wire = wire_dtype(dtype);
  const bool in_place = may_work_in_place && wire == dtype && inputs.size() == 1 &&
                        output.count == count && output.data == inputs.front().data;
  const at::Tensor values = in_place ? as_tensor(output) : at::empty({count}, wire);
  if (!in_place) {
    int64_t offset = 0;
    for (const Buffer& input : inputs) {
      values.narrow(0, offset, input.count).copy_(as_tensor(input));
      offset += input.count;
    }
  }

  // With the top bit flipped, signed order is unsigned order.
  const bool compares = reducer.combine == Combine::Min || reducer.combine == Combine::Max;
  const bool flips = compares && dtype == c10::kUInt64;
  constexpr int64_t kTopBit = std::numeric_limits<int64_t>::min();
  if (flips) values.bitwise_xor_(kTopBit);
  if (reducer.scales) values.mul_(reducer.factor);
  if (compares && values.is_floating_point()) {
    reduce_extreme(values, reducer.combine, all_reduce);
  } else {
    all_reduce({static_cast<std::byte*>(values.data_ptr()), count, wire}, reducer.combine);
  }

  const at::Tensor result = values.narrow(0, first, output.count);
  if (flips) result.bitwise_xor_(kTopBit);
  if (reducer.averages) divide(result, dtype, ranks);
  if (!in_place) as_tensor(output).copy_(result);
}

}  // namespace hostnpu::backend::hccl
