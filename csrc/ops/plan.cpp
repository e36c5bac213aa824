#include "ops/plan.h"

#include "kernels/elementwise.h"
#include "ops/checks.h"
#include "runtime/limits.h"

namespace hostnpu::ops {
namespace {

constexpr uint64_t kScratchAlignment = 64;

Plan::Step copy_step(const Tensor& destination, const Tensor& source) {
  return [=](const Memory& memory) { kernels::copy(memory(destination), memory(source)); };
}

}  // namespace

void Plan::copy(const Tensor& destination, const Tensor& source) {
  then(copy_step(destination, source));
}

Tensor Plan::scratch(DType dtype, const Dims& shape) {
  uint64_t bytes = size_of(dtype);
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) bytes = runtime::kMaxWorkspaceBytes;
  }
  if (bytes >= runtime::kMaxWorkspaceBytes - workspace_bytes_) {
    refuse("The workspace for a ", dtype, " tensor of shape ", shape, " is past the limit of ",
           runtime::kMaxWorkspaceBytes, " bytes.");
  }
  const auto offset = static_cast<int64_t>(workspace_bytes_) / size_of(dtype);
  workspace_bytes_ += (bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
  return {"workspace",        dtype, Format::ND, shape, contiguous_strides(shape),
          Tensor::kWorkspace, offset};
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

void Plan::run(std::span<std::byte* const> operands, std::byte* workspace) const {
  const Memory memory(operands, workspace);
  for (const Step& step : steps_) step(memory);
  for (const Step& step : write_backs_) step(memory);
}

}  // namespace hostnpu::ops
