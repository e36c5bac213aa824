// What a kernel sees of a tensor.
#pragma once

#include <cstddef>

#include "base/dims.h"
#include "base/dtype.h"

namespace hostnpu::kernels {

struct View {
  std::byte* data = nullptr;  // The first element, on the host. Null for an absent optional one.
  DType dtype = DType::Undefined;
  Dims shape;
  Dims strides;  // In elements, none negative.

  int rank() const { return shape.size(); }
  int64_t numel() const { return shape.product(); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

// The dtype that arithmetic on `dtype` is done in.
constexpr DType compute_type(DType dtype) {
  return dtypes::kHalves.contains(dtype) ? DType::Float : dtype;
}

}  // namespace hostnpu::kernels
