#include "kernels/shape.h"

#include <algorithm>
#include <cstring>

#include "kernels/loops/positional.h"

namespace hostnpu::kernels {
namespace {

void run_keep_triangle(const View& out, const View& self, int64_t diagonal, Triangle kept) {
  if (out.numel() == 0) return;
  const int64_t rows = out.shape[out.rank() - 2];
  const int64_t columns = out.shape.back();
  const int64_t size = size_of(out.dtype);
  const int64_t row_bytes = columns * size;
  const bool upper = kept == Triangle::Upper;
  const int64_t shift = std::clamp(diagonal, -rows, columns) + (upper ? 0 : 1);
  parallel_for(out.numel() / columns, columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      std::byte* to = out.data + row * row_bytes;
      const std::byte* from = self.data + row * row_bytes;
      const int64_t left = std::clamp<int64_t>(row % rows + shift, 0, columns) * size;
      const int64_t right = row_bytes - left;
      const int64_t start = upper ? left : 0;
      if (to != from) std::memmove(to + start, from + start, upper ? right : left);
      std::memset(upper ? to : to + left, 0, upper ? left : right);
    }
  });
}

template <class T>
void count_in(const View& out, T start, T step) {
  produce_blocks<T>(out, 1, [=](T* values, int64_t first, int64_t count) {
    // A 32-bit counter converts to double in vectors on every ISA.
    const auto base = static_cast<T>(first);
    const auto length = static_cast<int32_t>(count);
#pragma omp simd
    for (int32_t i = 0; i < length; ++i) values[i] = start + (base + static_cast<T>(i)) * step;
  });
}

void run_count_from(const View& out, const Scalar& start, const Scalar& step) {
  if (category_of(out.dtype) == Category::Integer) {
    count_in(out, start.integer(), step.integer());
  } else {
    count_in(out, start.real(), step.real());
  }
}

const Provide kKeepTriangle(keep_triangle, run_keep_triangle);
const Provide kCountFrom(count_from, run_count_from);

}  // namespace
}  // namespace hostnpu::kernels
