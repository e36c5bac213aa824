#include "torch/tensor/uninitialized.h"

#include <ATen/Context.h>
#include <ATen/ops/from_blob.h>

#include <atomic>
#include <limits>

#include "torch/client/task.h"
#include "torch/device/streams.h"
#include "torch/tensor/extent.h"

namespace hostnpu::backend {
namespace {

std::atomic<bool> fills_uninitialized = false;

void write_marks(void* data, int64_t count, c10::ScalarType dtype) {
  const at::Tensor bytes =
      at::from_blob(data, {count, static_cast<int64_t>(c10::elementSize(dtype))}, c10::kByte);
  if (dtype == c10::kBool) {
    bytes.fill_(1);
  } else if (c10::isIntegralType(dtype, /*includeBool=*/false)) {
    bytes.fill_(UINT8_MAX);
    if (c10::isSignedType(dtype)) bytes.select(1, -1).fill_(INT8_MAX);
  } else if (c10::isFloatingType(dtype) || c10::isComplexType(dtype)) {
    // Four-bit floats have no NaN.
    if (dtype == c10::kFloat4_e2m1fn_x2) return;
    bytes.view(dtype).fill_(std::numeric_limits<double>::quiet_NaN());
  }
}

}  // namespace

void set_fills_uninitialized(bool fills) { fills_uninitialized = fills; }

bool marks_uninitialized() {
  return fills_uninitialized && at::globalContext().deterministicAlgorithms();
}

void mark_uninitialized(const at::Tensor& tensor, size_t first_byte) {
  if (!marks_uninitialized()) return;
  const size_t size = tensor.itemsize();
  const size_t first = (first_byte + size - 1) / size;
  const size_t end = tensor.storage().nbytes() / size;
  if (first >= end) return;

  const auto bytes = static_cast<int64_t>((end - first) * size);
  const int64_t stride = 1;
  const hostnpuOperand operand{
      .address = static_cast<std::byte*>(tensor.storage().mutable_data()) + (first * size),
      .bytes = static_cast<size_t>(bytes),
      .dtype = ACL_UINT8,
      .rank = 1,
      .shape = &bytes,
      .strides = &stride,
      .access = HOSTNPU_ACCESS_WRITE};
  const auto fill = [data = host_pointer(operand.address, operand.bytes),
                     count = static_cast<int64_t>(end - first), dtype = tensor.scalar_type()](
                        const hostnpuTaskRun& /*run*/) { write_marks(data, count, dtype); };
  submit_task(nullptr, {operand}, fill, current_stream(tensor.device().index()));
}

}  // namespace hostnpu::backend
