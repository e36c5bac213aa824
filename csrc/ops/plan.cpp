#include "ops/plan.h"

#include <atomic>

#include "kernels/elementwise.h"
#include "ops/checks.h"
#include "runtime/limits.h"

namespace hostnpu::ops {
namespace {

constexpr uint64_t kScratchAlignment = 64;

Plan::Step copy_step(const Tensor& destination, const Tensor& source) {
  return [=](const Memory& memory) { kernels::copy(memory(destination), memory(source)); };
}

int new_scratch_slot() {
  static std::atomic<uint32_t> count = 0;
  return -1 - static_cast<int>(count.fetch_add(1, std::memory_order_relaxed) % (1U << 30));
}

}  // namespace

void Memory::run(const Plan& part) const {
  if (part.workspace_bytes() > spare_bytes_) {
    fail(Status::OperatorInternal, "a part of the plan needs ", part.workspace_bytes(),
         " bytes of workspace, but only ", spare_bytes_, " were reserved");
  }
  Memory inner(operands_, spare_ + part.scratch_bytes_, spare_bytes_ - part.scratch_bytes_);
  inner.outer_ = this;
  inner.scratch_slot_ = part.scratch_slot_;
  inner.scratch_ = spare_;
  for (const Plan::Step& step : part.steps_) step(inner);
  for (const Plan::Step& step : part.write_backs_) step(inner);
}

std::byte* Memory::scratch_of(int slot) const {
  for (const Memory* memory = this; memory != nullptr; memory = memory->outer_) {
    if (memory->scratch_slot_ == slot) return memory->scratch_;
  }
  fail(Status::OperatorInternal, "a step uses the scratch of a part that has ended");
}

void Plan::append(Plan part) {
  only_read_.insert(only_read_.end(), part.only_read_.begin(), part.only_read_.end());
  resized_.insert(resized_.end(), part.resized_.begin(), part.resized_.end());
  reserve(part);
  if (part.scratch_slot_ == 0) {
    for (Step& step : part.steps_) then(std::move(step));
  } else {
    then([part = std::move(part)](const Memory& memory) { memory.run(part); });
  }
}

void Plan::copy(const Tensor& destination, const Tensor& source) {
  then(copy_step(destination, source));
}

Tensor Plan::scratch(DType dtype, const Dims& shape) {
  uint64_t bytes = size_of(dtype);
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) bytes = runtime::kMaxWorkspaceBytes;
  }
  if (bytes >= runtime::kMaxWorkspaceBytes - scratch_bytes_) {
    refuse("The workspace for a ", dtype, " tensor of shape ", shape, " is past the limit of ",
           runtime::kMaxWorkspaceBytes, " bytes.");
  }
  const auto offset = static_cast<int64_t>(scratch_bytes_) / size_of(dtype);
  if (scratch_slot_ == 0) scratch_slot_ = new_scratch_slot();
  scratch_bytes_ += (bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
  return {"workspace", dtype, Format::ND, shape, contiguous_strides(shape), scratch_slot_, offset};
}

Tensor Plan::contiguous(const Tensor& input, DType dtype) {
  if (input.dtype == dtype && input.is_contiguous()) return input.view(input.shape);
  const Tensor staged = scratch(dtype, input.shape);
  copy(staged, input);
  return staged;
}

OptionalTensor Plan::contiguous(const OptionalTensor& input, DType dtype) {
  return input ? OptionalTensor(contiguous(*input, dtype)) : std::nullopt;
}

Tensor Plan::contiguous_output(const Tensor& output, DType dtype) {
  if (output.dtype == dtype && output.is_contiguous()) return output.view(output.shape);
  const Tensor staged = scratch(dtype, output.shape);
  write_backs_.push_back(copy_step(output, staged));
  return staged;
}

OptionalTensor Plan::contiguous_output(const OptionalTensor& output, DType dtype) {
  return output ? OptionalTensor(contiguous_output(*output, dtype)) : std::nullopt;
}

Tensor Plan::contiguous_in_place(const Tensor& tensor, DType dtype) {
  const Tensor staged = contiguous_output(tensor, dtype);
  if (tensor.dtype != dtype || !tensor.is_contiguous()) copy(staged, tensor);
  return staged;
}

Tensor Plan::duplicate(const Tensor& input, int64_t bytes) {
  const Tensor span = scratch(DType::UInt8, {bytes});
  copy(span, {input.name, DType::UInt8, Format::ND, {bytes}, {1}, input.slot, 0});
  Tensor result = input;
  result.slot = span.slot;
  result.offset += span.offset * 8 / bits_of(input.dtype);
  return result;
}

std::shared_ptr<ResultShape> Plan::resizes(const Tensor& output) {
  return resized_.emplace_back(Resized{output.slot, std::make_shared<ResultShape>()}).shape;
}

}  // namespace hostnpu::ops
