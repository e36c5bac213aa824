// What the first phase of an operator makes: the workspace that it needs and the steps to run. The
// ranges read and written are those of its row's inputs and outputs.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/scalar.h"
#include "kernels/view.h"
#include "ops/tensor.h"

namespace hostnpu::ops {

class Plan;

using ScalarList = std::vector<Scalar>;

// Gives a running step the host memory behind its tensors.
class Memory {
 public:
  // For a whole launch, whose plan then goes to `run`.
  Memory(std::span<std::byte* const> operands, std::byte* workspace, uint64_t workspace_bytes)
      : operands_(operands), spare_(workspace), spare_bytes_(workspace_bytes) {}

  kernels::View operator()(const Tensor& tensor) const {
    std::byte* base = tensor.slot >= 0 ? operands_[tensor.slot] : scratch_of(tensor.slot);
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

  // Runs a part of the plan, which may use the scratch of those around it. So a step can plan from
  // the values that it has read. The part's workspace must have been reserved.
  void run(const Plan& part) const;

 private:
  std::byte* scratch_of(int slot) const;

  std::span<std::byte* const> operands_;
  std::byte* spare_;
  uint64_t spare_bytes_;
  const Memory* outer_ = nullptr;
  int scratch_slot_ = 0;
  std::byte* scratch_ = nullptr;
};

// The shape of an output that depends on values. A step sets it, and any thread may read it.
class ResultShape {
 public:
  void set(const Dims& shape) {
    const std::lock_guard lock(mutex_);
    shape_ = shape;
  }
  std::optional<Dims> get() const {
    const std::lock_guard lock(mutex_);
    return shape_;
  }

 private:
  mutable std::mutex mutex_;
  std::optional<Dims> shape_;
};

class Plan {
 public:
  // A step may run long after the first phase, and more than once: it captures by value. Only a
  // step may read the values of tensors.
  using Step = std::function<void(const Memory&)>;

  struct Resized {
    int slot;
    std::shared_ptr<ResultShape> shape;
  };

  Plan() = default;
  explicit Plan(Step step) { then(std::move(step)); }

  void then(Step step) {
    steps_.push_back(std::move(step));
    in_place_ = 0;
  }

  // Runs another plan as the next step. The parts of one plan share their workspace.
  void append(Plan part);

  // Makes room for a part like this one, which a step will make and give to Memory::run.
  void reserve(const Plan& part) { part_bytes_ = std::max(part_bytes_, part.workspace_bytes()); }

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

  // The same, but the stand-in starts with the values of `tensor`.
  Tensor contiguous_in_place(const Tensor& tensor, DType dtype);

  // A copy in the workspace of the `bytes` that `input` spans, with the same layout.
  Tensor duplicate(const Tensor& input, int64_t bytes);

  // Says that this call leaves an inout argument as it is, so that it races with no other reader.
  void only_reads(const Tensor& argument) { only_read_.push_back(argument.slot); }
  std::span<const int> only_read_slots() const { return only_read_; }

  // Says that this call does not read an input, so that it races with nothing.
  void ignores(const Tensor& input) { ignored_.push_back(input.slot); }
  std::span<const int> ignored_slots() const { return ignored_; }

  // Says that an output may be this very input, or any: the steps so far read each element before
  // they write its place. Every other input that an output overlaps is copied first.
  void works_in_place(const Tensor& input) { in_place_ |= bit_of(input.slot); }
  void works_in_place() { in_place_ = kEverySlot; }
  bool works_in_place_on(int slot) const {
    return in_place_ == kEverySlot || (in_place_ & bit_of(slot)) != 0;
  }
  bool always_works_in_place() const { return in_place_ == kEverySlot; }

  // Says that `output` may be an expanded tensor, since equal values go to its repeated places.
  void may_repeat(const Tensor& output) { repeating_ |= bit_of(output.slot); }
  bool may_repeat_in(int slot) const { return (repeating_ & bit_of(slot)) != 0; }

  // Says that two outputs may overlap. What they then hold is not specified.
  void may_overlap(const Tensor& a, const Tensor& b) { sharing_ = bit_of(a.slot) | bit_of(b.slot); }
  // Says that they may be one and the same view, which then holds what is written last.
  void may_coincide(const Tensor& a, const Tensor& b) {
    coinciding_ = bit_of(a.slot) | bit_of(b.slot);
  }
  bool may_share(int a, int b, bool are_same_view) const {
    const auto both = bit_of(a) | bit_of(b);
    return both != 0 && (sharing_ == both || (are_same_view && coinciding_ == both));
  }

  // Says that `output` is given at its largest. A step then sets its true shape.
  std::shared_ptr<ResultShape> resizes(const Tensor& output);
  std::span<const Resized> resized() const { return resized_; }

  uint64_t workspace_bytes() const { return scratch_bytes_ + part_bytes_; }

 private:
  friend class Memory;

  static constexpr uint64_t kEverySlot = ~uint64_t{0};
  static uint64_t bit_of(int slot) { return slot >= 0 && slot < 64 ? uint64_t{1} << slot : 0; }

  std::vector<Step> steps_;
  std::vector<Step> write_backs_;
  std::vector<int> only_read_;
  std::vector<int> ignored_;
  uint64_t in_place_ = 0;
  uint64_t repeating_ = 0;
  uint64_t sharing_ = 0;
  uint64_t coinciding_ = 0;
  std::vector<Resized> resized_;
  int scratch_slot_ = 0;  // Negative once it has scratch, and unlike that of any plan around it.
  uint64_t scratch_bytes_ = 0;
  uint64_t part_bytes_ = 0;  // The most that any one part needs. They follow the scratch.
};

}  // namespace hostnpu::ops
