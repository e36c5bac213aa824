#include "kernels/loops/tile.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/loops/packet.h"

namespace hostnpu::kernels {
namespace {

Tile from(const Tile& tile, int64_t row, int64_t column) {
  return {&at<std::byte>(tile, row, column), tile.row_step, tile.column_step};
}

Tile transposed(const Tile& tile) { return {tile.data, tile.column_step, tile.row_step}; }

// By value, since a store through a byte pointer could otherwise change the steps.
template <class T>
void move_elements(Tile out, Tile in, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
    for (int64_t column = 0; column < columns; ++column) {
      at<T>(out, row, column) = at<T>(in, row, column);
    }
  }
}

// Takes every other element. Reading each with its neighbour makes that a narrowing of integers,
// which the compiler does on whole vectors.
template <class T>
void gather_rows(Tile out, Tile in, int64_t rows, int64_t columns) {
  static_assert(std::endian::native == std::endian::little);
  using Pair = std::conditional_t<sizeof(T) == 1, uint16_t,
                                  std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>>;
  constexpr int kStep = 2;
  for (int64_t row = 0; row < rows; ++row) {
    T* to = &at<T>(out, row, 0);
    const T* source = &at<T>(in, row, 0);
    constexpr int64_t kLine = 64 / sizeof(T);
    int64_t column = 0;
    for (; column + kLine < columns; column += kLine) {
      // Operands are staged in turns, which hides from the hardware that the next tile follows.
      for (int line = 0; line < kStep; ++line) {
        __builtin_prefetch(source + (columns + column) * kStep + line * kLine, 0, 2);
      }
#pragma omp simd
      for (int64_t i = column; i < column + kLine; ++i) {
        Pair pair = 0;
        std::memcpy(&pair, source + i * kStep, sizeof pair);
        to[i] = static_cast<T>(pair);
      }
    }
    for (; column < columns; ++column) to[column] = source[column * kStep];
  }
}

template <class T>
void fill_rows(Tile out, Tile in, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const T value = at<T>(in, row, 0);
    if (out.column_step == sizeof(T)) {
      std::fill_n(&at<T>(out, row, 0), columns, value);
    } else {
#pragma GCC unroll 8
      for (int64_t column = 0; column < columns; ++column) at<T>(out, row, column) = value;
    }
  }
}

// `out` is contiguous along its rows and `in` along its columns. Real is only a carrier of bits.
template <class T, class Real>
void transpose(Tile out, Tile in, int64_t rows, int64_t columns) {
  namespace eigen = Eigen::internal;
  using Vector = typename eigen::packet_traits<Real>::type;
  constexpr int kSide = eigen::packet_traits<Real>::size;
  const int64_t whole_rows = rows / kSide * kSide;
  const int64_t whole_columns = columns / kSide * kSide;
  for (int64_t column = 0; column < whole_columns; column += kSide) {
    for (int64_t row = 0; row < whole_rows; row += kSide) {
      eigen::PacketBlock<Vector, kSide> block;
      for (int i = 0; i < kSide; ++i) {
        block.packet[i] = eigen::ploadu<Vector>(&at<Real>(in, row, column + i));
      }
      eigen::ptranspose(block);
      for (int i = 0; i < kSide; ++i) {
        eigen::pstoreu(&at<Real>(out, row + i, column), block.packet[i]);
      }
    }
  }
  move_elements<T>(transposed(from(out, 0, whole_columns)), transposed(from(in, 0, whole_columns)),
                   columns - whole_columns, whole_rows);
  move_elements<T>(from(out, whole_rows, 0), from(in, whole_rows, 0), rows - whole_rows, columns);
}

template <class T>
void move(const Tile& out, const Tile& in, int64_t rows, int64_t columns) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kShortRow = 8;
  if (columns < kShortRow && rows > columns) {
    return move_elements<T>(transposed(out), transposed(in), columns, rows);
  }
  if (in.column_step == 0) return fill_rows<T>(out, in, rows, columns);
  if (out.column_step != kSize) return move_elements<T>(out, in, rows, columns);
  if (in.column_step == kSize) {
    for (int64_t row = 0; row < rows; ++row) {
      std::memmove(&at<T>(out, row, 0), &at<T>(in, row, 0), columns * kSize);
    }
    return;
  }
  if constexpr (kSize <= 4) {
    if (in.column_step == 2 * kSize) return gather_rows<T>(out, in, rows, columns);
  }
  if constexpr (kSize == 4 || kSize == 8) {
    using Real = std::conditional_t<kSize == 4, float, double>;
    if (in.row_step == kSize) return transpose<T, Real>(out, in, rows, columns);
  }
  move_elements<T>(out, in, rows, columns);
}

}  // namespace

void move_tile(const Tile& out, const Tile& in, int64_t rows, int64_t columns, int64_t size) {
  switch (size) {
    case 1:
      return move<uint8_t>(out, in, rows, columns);
    case 2:
      return move<uint16_t>(out, in, rows, columns);
    case 4:
      return move<uint32_t>(out, in, rows, columns);
    case 8:
      return move<uint64_t>(out, in, rows, columns);
    default:
      return move<std::array<uint64_t, 2>>(out, in, rows, columns);
  }
}

}  // namespace hostnpu::kernels
