// Runs a loop that needs each element's position over contiguous tensors, a block at a time, in a
// compute type T.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/loops/convert.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/types.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

inline constexpr int64_t kPositionalBlock = 1024;

// Calls produce(values, first, count) to make the elements [first, first + count) of `out`. `first`
// is a multiple of kPositionalBlock, and `values` has room for a whole block.
template <class T, class Produce>
void produce_blocks(const View& out, int64_t cost, const Produce& produce) {
  const int64_t total = out.numel();
  const int64_t size = size_of(out.dtype);
  const Converter narrow(kDTypeOf<T>, out.dtype);
  const auto run = [&](int64_t begin, int64_t end) {
    alignas(64) std::array<Stored<T>, kPositionalBlock> buffer;
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = block * kPositionalBlock;
      const int64_t count = std::min(kPositionalBlock, total - first);
      const bool direct = out.dtype == kDTypeOf<T> && count == kPositionalBlock;
      produce(direct ? out.as<Stored<T>>() + first : buffer.data(), first, count);
      if (!direct) narrow(out.data + first * size, buffer.data(), count);
    }
  };
  parallel_for(ceil_div(total, kPositionalBlock), kPositionalBlock * cost, run);
}

// The same with transform(values, inputs, first, count), where `inputs` are the matching elements
// of `in`. The two pointers may be equal.
template <class T, class Transform>
void transform_blocks(const View& out, const View& in, const Transform& transform) {
  const Converter widen(in.dtype, kDTypeOf<T>);
  produce_blocks<T>(out, 1, [&](Stored<T>* values, int64_t first, int64_t count) {
    const bool direct = in.dtype == kDTypeOf<T>;
    if (!direct) widen(values, in.data + first * size_of(in.dtype), count);
    transform(values, direct ? in.as<Stored<T>>() + first : values, first, count);
  });
}

}  // namespace hostnpu::kernels
