#include "torch/distributed/reduction.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <limits>

#include "torch/device/chip.h"
#include "torch/device/dtype.h"
#include "torch/device/status.h"
#include "torch/distributed/collective.h"

namespace hostnpu::backend::hccl {
namespace {

std::vector<c10::ScalarType> reducible_dtypes() {
  std::vector<c10::ScalarType> dtypes;
  for (int number = 0; number < c10::NumScalarTypes; ++number) {
    const auto dtype = static_cast<c10::ScalarType>(number);
    if (has_dtype(chip_traits().reductionDtypes, dtype)) dtypes.push_back(dtype);
  }
  return dtypes;
}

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

}  // namespace

void check_reducible(std::string_view call, const Reducer& reducer, c10::ScalarType dtype) {
  const std::vector<c10::ScalarType> accepted = reducible_dtypes();
  if (std::ranges::find(accepted, dtype) == accepted.end()) {
    std::vector<std::string> names(accepted.size());
    std::ranges::transform(accepted, names.begin(), dtype_name);
    TORCH_CHECK(false, call, ": Unsupported data type ", dtype_name(dtype), ". On ",
                chip_info().soc, " a reduction takes ", c10::Join(", ", names),
                error_line(ErrorCode::DistributedUnsupported));
  }
  TORCH_CHECK(!reducer.scales || c10::isFloatingType(dtype), call, ": ReduceOp.", reducer.name,
              " takes floating-point tensors, but got ", dtype_name(dtype),
              error_line(ErrorCode::DistributedType));
}

void run(const Reduction& reduction, int ranks, Transport& transport, Timeout timeout) {
  const auto& [reducer, inputs, output, first] = reduction;
  int64_t count = 0;
  for (const Buffer& input : inputs) count += input.count;
  if (count == 0) return;

  const c10::ScalarType dtype = inputs.front().dtype;
  const c10::ScalarType wire = wire_dtype(dtype);
  const bool in_place = wire == dtype && inputs.size() == 1 && output.count == count &&
                        output.data == inputs.front().data;
  const at::Tensor values = in_place ? as_tensor(output) : at::empty({count}, wire);
  if (!in_place) {
    int64_t offset = 0;
    for (const Buffer& input : inputs) {
      values.narrow(0, offset, input.count).copy_(as_tensor(input));
      offset += input.count;
    }
  }

  // With the top bit flipped, signed order is unsigned order.
  const bool flips =
      dtype == c10::kUInt64 && (reducer.combine == Combine::Min || reducer.combine == Combine::Max);
  constexpr int64_t kTopBit = std::numeric_limits<int64_t>::min();
  if (flips) values.bitwise_xor_(kTopBit);
  if (reducer.scales) values.mul_(reducer.factor);
  transport.all_reduce({static_cast<std::byte*>(values.data_ptr()), count, wire}, reducer.combine,
                       timeout);

  const at::Tensor result = values.narrow(0, first, output.count);
  if (flips) result.bitwise_xor_(kTopBit);
  if (reducer.averages) divide(result, dtype, ranks);
  if (!in_place) as_tensor(output).copy_(result);
}

}  // namespace hostnpu::backend::hccl
