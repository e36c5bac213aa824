// What an operator's plan sees of a tensor: its layout, but no address until the launch.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/dims.h"
#include "base/dtype.h"
#include "base/format.h"

namespace hostnpu::ops {

struct Tensor {
  std::string_view name;  // The parameter, for messages.
  DType dtype = DType::Undefined;
  Format format = Format::ND;
  Dims shape;
  Dims strides;  // In elements, none negative.
  int slot = 0;  // The launch's operand whose memory this is, or if negative a plan's scratch.
  int64_t offset = 0;  // In elements, from the address of that operand.

  int rank() const { return shape.size(); }
  int64_t numel() const { return shape.product(); }
  bool is_contiguous() const { return hostnpu::is_contiguous(shape, strides); }

  // Views of the same memory, as PyTorch's functions of these names give. Axes are not negative.
  Tensor narrow(int axis, int64_t start, int64_t length) const;
  Tensor select(int axis, int64_t index) const;
  Tensor unsqueeze(int axis) const;
  Tensor with_rank(int target) const;  // With axes of size 1 in front.
  Tensor transpose(int a, int b) const;
  Tensor expand(const Dims& target) const;  // The shape must broadcast to `target`.
  Tensor view(const Dims& target) const;    // Of a contiguous tensor with as many elements.
};

// The first or second member of each pair on the last axis: its two halves, or neighbours.
Tensor pair_member(const Tensor& tensor, int member, bool neighbours);

using OptionalTensor = std::optional<Tensor>;
using TensorList = std::vector<Tensor>;

}  // namespace hostnpu::ops
