// What the kernel of a call may depend on: all but the addresses and values of device tensors.
#pragma once

#include <ATen/core/ivalue.h>

#include "bridge/call_cache.h"

namespace hostnpu::backend {

struct DescribedCall {
  DescribedCall(const void* identity, c10::ArrayRef<c10::IValue> arguments);

  bridge::CallKey key;
  c10::SmallVector<const at::Tensor*, 8> tensors;  // Those on a device, in order.

 private:
  void add(const c10::IValue& value);
  void add(const at::Tensor& tensor);
};

inline int64_t byte_offset(const c10::TensorImpl& tensor) {
  return tensor.storage_offset() * static_cast<int64_t>(tensor.dtype().itemsize());
}

}  // namespace hostnpu::backend
