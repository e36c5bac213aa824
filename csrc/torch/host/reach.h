// The part of its first argument that a call touches, where other arguments decide that. Without
// this, two streams that write different rows of one tensor would seem to race.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/SmallVector.h>

#include <vector>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

class Reach {
 public:
  // Reads the indices in `on_host`, so every earlier task of the stream must have run.
  Reach(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
        c10::ArrayRef<c10::IValue> on_host);

  // Tells the runtime of a launch that has run. The first of `operands` is the first argument.
  void declare(const char* name, c10::SmallVector<hostnpuOperand, 6> operands,
               aclrtStream stream) const;

 private:
  void select(const at::Tensor& self, c10::ArrayRef<at::Tensor> by_axis);

  bool is_whole_ = true;
  // Otherwise it is one slice of this shape at each of these offsets, in elements.
  c10::DimVector shape_;
  std::vector<int64_t> offsets_;
  size_t item_bytes_ = 0;
};

}  // namespace hostnpu::backend
