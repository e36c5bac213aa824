// Writes a result that is too large for the cache. An ordinary store first reads the line that it
// replaces, which doubles the traffic of a kernel that does little but write.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/loops/parallel.h"

namespace hostnpu::kernels {

// Calls produce(to, first, count) to compute out[first, first + count) into `to`, in parallel.
template <class T, class Produce>
void parallel_produce(T* out, int64_t total, int64_t cost, const Produce& produce) {
  parallel_for(total, cost, [&](int64_t begin, int64_t end) {
#ifdef __AVX2__
    constexpr int64_t kLeastBytes = 16 << 20;
    constexpr int64_t kSize = sizeof(T);
    constexpr int64_t kLine = 64;
    constexpr int64_t kBlock = 512 / kSize;
    const auto gap = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(out + begin) % kLine);
    if (total * kSize >= kLeastBytes && gap % kSize == 0) {
      const int64_t head = std::min(gap / kSize, end - begin);
      produce(out + begin, begin, head);
      alignas(kLine) std::array<T, kBlock> block;
      for (begin += head; begin + kBlock <= end; begin += kBlock) {
        produce(block.data(), begin, kBlock);
        auto* const to = reinterpret_cast<__m256i*>(out + begin);
        const auto* const from = reinterpret_cast<const __m256i*>(block.data());
        for (size_t i = 0; i < sizeof block / sizeof *to; ++i) _mm256_stream_si256(to + i, from[i]);
      }
      _mm_sfence();
    }
#endif
    produce(out + begin, begin, end - begin);
  });
}

}  // namespace hostnpu::kernels
