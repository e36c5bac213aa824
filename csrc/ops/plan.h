// What the first phase of an operator makes: the workspace that it needs and the work to run. The
// ranges read and written are those of its declared inputs and outputs.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "base/scalar.h"
#include "kernels/view.h"
#include "ops/tensor.h"
#include "runtime/launch.h"

namespace hostnpu::ops {

// Gives a running step the host memory behind its tensors.
class Memory {
 public:
  Memory(std::span<std::byte* const> operands, std::byte* workspace)
      : operands_(operands), workspace_(workspace) {}

  kernels::View operator()(const Tensor& tensor) const {
    std::byte* base = tensor.slot == Tensor::kWorkspace ? workspace_ : operands_[tensor.slot];
    const int64_t bytes = base == nullptr ? 0 : tensor.offset * bits_of(tensor.dtype) / 8;
    return {base + bytes, tensor.dtype, tensor.shape, tensor.strides};
  }

  // An absent tensor gives a view with no data.
  kernels::View operator()(const OptionalTensor& tensor) const {
    return tensor ? (*this)(*tensor) : kernels::View{};
  }

  // A view with no axes, valid as long as `scalar`.
  kernels::View operator()(const Scalar& scalar) const {
    return {const_cast<std::byte*>(scalar.data()), scalar.dtype(), {}, {}};
  }

 private:
  std::span<std::byte* const> operands_;
  std::byte* workspace_;
};

class Plan final : public runtime::Work {
 public:
  // A step may run long after the first phase, and more than once: it captures by value.
  using Step = std::function<void(const Memory&)>;

  Plan() = default;
  explicit Plan(Step step) { then(std::move(step)); }

  void then(Step step) { steps_.push_back(std::move(step)); }

  // The steps of a plan that has no workspace of its own.
  void append(const Plan& other) {
    steps_.insert(steps_.end(), other.steps_.begin(), other.steps_.end());
  }

  // A step that broadcasts `source` into `destination`, converting the dtype.
  void copy(const Tensor& destination, const Tensor& source);

  // A contiguous, uninitialised tensor in the workspace.
  Tensor scratch(DType dtype, const Dims& shape);

  // `input` if it is contiguous and of this dtype, and otherwise a copy in the workspace.
  Tensor contiguous(const Tensor& input, DType dtype);
  OptionalTensor contiguous(const OptionalTensor& input, DType dtype);

  // The same for an output. Its stand-in starts uninitialised and is copied out after all steps.
  Tensor contiguous_output(const Tensor& output, DType dtype);
  OptionalTensor contiguous_output(const OptionalTensor& output, DType dtype);

  // Says that this call leaves an inout argument as it is, so that it races with no other reader.
  void only_reads(const Tensor& argument) { only_read_.push_back(argument.slot); }
  std::span<const int> only_read_slots() const { return only_read_; }

  uint64_t workspace_bytes() const { return workspace_bytes_; }

  void run(std::span<std::byte* const> operands, std::byte* workspace) const override;

 private:
  std::vector<Step> steps_;
  std::vector<Step> write_backs_;
  std::vector<int> only_read_;
  uint64_t workspace_bytes_ = 0;
};

}  // namespace hostnpu::ops
