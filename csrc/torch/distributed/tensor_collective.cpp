#include "torch/distributed/tensor_collective.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "torch/client/status.h"
#include "torch/rules/modes.h"
#include "torch/tensor/extent.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend::hccl {

Buffer TensorCollective::open(const at::Tensor& tensor, hostnpuAccess access) {
  TORCH_CHECK(tensor.is_privateuseone(), name(), ": Tensors must be on the NPU, but one is on ",
              tensor.device(), error_line(ErrorCode::DistributedType));
  TORCH_CHECK(tensor.layout() == c10::kStrided && !tensor.is_nested(), name(),
              ": Tensors must be dense, but one is ",
              tensor.is_nested() ? "nested" : c10::str(tensor.layout()),
              error_line(ErrorCode::DistributedType));
  TORCH_CHECK(tensor.is_contiguous(tensor.suggest_memory_format()), name(),
              ": Tensors must be contiguous, but one has sizes ", tensor.sizes(), " and strides ",
              tensor.strides(), error_line(ErrorCode::DistributedType));
  TORCH_CHECK(tensors_.empty() || tensor.device().index() == device(), name(),
              ": Tensors must be on one device, but got ", tensors_.front().device(), " and ",
              tensor.device(), error_line(ErrorCode::DistributedParameter));
  set_device(tensor.device().index());
  tensors_.push_back(tensor);

  check_within_storage(tensor);
  return add(operand_of(tensor, access), tensor.scalar_type());
}

std::vector<Buffer> TensorCollective::open_each(const std::vector<at::Tensor>& tensors,
                                                hostnpuAccess access) {
  std::vector<Buffer> buffers;
  buffers.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) buffers.push_back(open(tensor, access));
  expect(std::cmp_equal(tensors.size(), ranks()), "a list has ", tensors.size(), " tensors for ",
         ranks(), " ranks");
  buffers.resize(ranks());
  return buffers;
}

std::vector<Buffer> TensorCollective::split_rows(const at::Tensor& tensor, hostnpuAccess access,
                                                 c10::IntArrayRef rows) {
  const Buffer whole = open(tensor, access);
  const int64_t length = tensor.dim() == 0 ? 1 : tensor.size(0);
  if (rows.empty()) {
    expect(length % ranks() == 0, length, " rows do not divide evenly among ", ranks(), " ranks");
    return split(whole, whole.count / ranks());
  }
  const bool fits = std::cmp_equal(rows.size(), ranks()) &&
                    std::ranges::all_of(rows, [&](int64_t n) { return n >= 0 && n <= length; }) &&
                    std::reduce(rows.begin(), rows.end()) == length;
  std::vector<Buffer> parts(ranks());
  if (expect(fits, "the splits ", rows, " do not divide ", length, " rows among ", ranks(),
             " ranks")) {
    const int64_t row = length == 0 ? 0 : whole.count / length;
    int64_t first = 0;
    for (int rank = 0; rank < ranks(); ++rank) {
      parts[rank] = whole.slice(first, rows[rank] * row);
      first += parts[rank].count;
    }
  }
  return parts;
}

std::vector<Buffer> TensorCollective::stage_each(const std::vector<at::Tensor>& outputs) {
  std::vector<at::Tensor> targets = outputs;
  for (at::Tensor& target : targets) {
    if (!target.is_privateuseone() || target.layout() != c10::kStrided ||
        target.is_contiguous(target.suggest_memory_format()) ||
        !target.is_non_overlapping_and_dense()) {
      continue;
    }
    const at::Tensor stand_in =
        empty(target.sizes(), target.scalar_type(), target.device().index());
    staged_.emplace_back(std::exchange(target, stand_in), stand_in);
  }
  std::vector<Buffer> buffers = open_each(targets, HOSTNPU_ACCESS_WRITE);
  for (const auto& [output, stand_in] : staged_) tensors_.push_back(output);
  return buffers;
}

void TensorCollective::unstage() const {
  for (const auto& [output, stand_in] : staged_) output.detach().copy_(stand_in);
}

bool TensorCollective::tolerates(const std::string& reason) const {
  const bool is_double = !tensors_.empty() && tensors_.back().scalar_type() == c10::kDouble;
  return tolerate(c10::str(name(), " fails on a card. ", reason,
                           is_double ? " If it comes from a cast such as .double(), a card has "
                                       "float32 there and the call works."
                                     : ""));
}

}  // namespace hostnpu::backend::hccl
