// A strided matrix of INT8 or INT4 codes, and its values as floats.
#pragma once

#include <array>

#include "kernels/cast.h"
#include "kernels/loops/packet.h"

namespace hostnpu::kernels {

struct CodeMatrix {
  const uint8_t* data;
  bool is_packed;  // Two to a byte.
  int64_t first;   // In elements, as are the strides.
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;

  static CodeMatrix of(const Nibbles& codes) {
    const View& view = codes.view;
    const bool is_packed = view.dtype == DType::Int4;
    return {view.as<const uint8_t>(),
            is_packed,
            is_packed && codes.starts_high ? 1 : 0,
            view.shape[0],
            view.shape[1],
            view.strides[0],
            view.strides[1]};
  }

  CodeMatrix block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {data,         is_packed, first + row * row_stride + column * column_stride,
            height,       width,     row_stride,
            column_stride};
  }
  CodeMatrix transposed() const {
    return {data, is_packed, first, columns, rows, column_stride, row_stride};
  }

  bool runs_down() const { return row_stride == 1 && column_stride != 1; }

  int at(int64_t index) const {
    if (!is_packed) return static_cast<int8_t>(data[index]);
    return static_cast<int8_t>(data[index / 2] << (index % 2 == 0 ? 4 : 0)) >> 4;
  }
};

// kLanes neighbouring codes. Packed ones start at a whole byte.
template <bool kPacked>
Packet load_codes(const CodeMatrix& codes, int64_t index) {
#ifdef __AVX2__
  const uint8_t* const place = codes.data + (kPacked ? index / 2 : index);
  // Decoding and multiplying take turns, and the hardware does not fetch ahead during the second.
  constexpr int64_t kAhead = 4096;
  __builtin_prefetch(place + kAhead);
  __m128i bytes{};
  std::memcpy(&bytes, place, kPacked ? kLanes / 2 : kLanes);
  if constexpr (kPacked) bytes = _mm_unpacklo_epi8(_mm_slli_epi16(bytes, 4), bytes);
#ifdef __AVX512F__
  const __m512i wide = _mm512_cvtepi8_epi32(bytes);
  return _mm512_cvtepi32_ps(kPacked ? _mm512_srai_epi32(wide, 4) : wide);
#else
  const __m256i wide = _mm256_cvtepi8_epi32(bytes);
  return _mm256_cvtepi32_ps(kPacked ? _mm256_srai_epi32(wide, 4) : wide);
#endif
#else
  std::array<float, kLanes> values;
  for (int64_t i = 0; i < kLanes; ++i) values[i] = static_cast<float>(codes.at(index + i));
  return load(values.data());
#endif
}

// Stores finish(values, column) for the packets of a row. `to` has room for a whole last packet.
template <class Finish>
void decode_row(float* to, const CodeMatrix codes, int64_t row, const Finish finish) {
  const int64_t start = codes.first + row * codes.row_stride;
  const int64_t whole = codes.column_stride == 1 ? codes.columns / kLanes * kLanes : 0;
  int64_t column = 0;
  if (!codes.is_packed) {
    for (; column < whole; column += kLanes) {
      store(to + column, finish(load_codes<false>(codes, start + column), column));
    }
  } else if (start % 2 == 0) {
    for (; column < whole; column += kLanes) {
      store(to + column, finish(load_codes<true>(codes, start + column), column));
    }
  }
  for (; column < codes.columns; column += kLanes) {
    std::array<float, kLanes> values{};
    for (int64_t i = 0; i < std::min(kLanes, codes.columns - column); ++i) {
      values[i] = static_cast<float>(codes.at(start + (column + i) * codes.column_stride));
    }
    store(to + column, finish(load(values.data()), column));
  }
}

}  // namespace hostnpu::kernels
