// Cast's value rules, on contiguous elements. Every kernel converts its blocks through these.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace hostnpu::kernels {

using Convert = void (*)(void* out, const void* in, int64_t count);

// Up to three passes: a type with no arithmetic of its own is converted through a wider one.
class Converter {
 public:
  Converter() = default;
  Converter(DType from, DType to);

  // `out` and `in` are disjoint or, if the two types have one size, may be equal.
  void operator()(void* out, const void* in, int64_t count) const {
    if (second_ == nullptr) return first_(out, in, count);
    run_in_blocks(out, in, count);
  }

 private:
  void run_in_blocks(void* out, const void* in, int64_t count) const;

  Convert first_ = nullptr;
  Convert second_ = nullptr;
  Convert third_ = nullptr;
  int32_t from_size_ = 0;
  int32_t to_size_ = 0;
};

}  // namespace hostnpu::kernels
