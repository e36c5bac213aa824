#include "kernels/loops/matrix.h"

#include <algorithm>
#include <array>

#include "kernels/loops/convert.h"
#include "kernels/loops/tile.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kRun = 512;  // Elements that are converted or gathered at once.

Tile tile_of(const Matrix& matrix) {
  const int64_t size = size_of(matrix.dtype);
  return {matrix.data, matrix.row_stride * size, matrix.column_stride * size};
}

}  // namespace

void move(const Matrix& to, const Matrix& from) {
  move_tile(tile_of(to), tile_of(from), from.rows, from.columns, size_of(from.dtype));
}

void widen(const Matrix& to, const Matrix& from) {
  if (from.dtype == DType::Float) return move(to, from);
  const Converter convert(from.dtype, DType::Float);
  if (from.column_stride == 1) {
    for (int64_t row = 0; row < from.rows; ++row)
      convert(to.floats(row), from.at(row, 0), from.columns);
    return;
  }
  // A transposed matrix is converted along its contiguous axis, and transposed once it is wide.
  constexpr int64_t kStrip = 16;
  alignas(64) std::array<float, kStrip * kRun> wide;
  std::array<uint16_t, kRun> gathered;
  for (int64_t row = 0; row < from.rows; row += kRun) {
    const int64_t height = std::min(kRun, from.rows - row);
    for (int64_t column = 0; column < from.columns; column += kStrip) {
      const int64_t width = std::min(kStrip, from.columns - column);
      for (int64_t i = 0; i < width; ++i) {
        const auto* line = reinterpret_cast<const uint16_t*>(from.at(row, column + i));
        if (from.row_stride != 1) {
          for (int64_t j = 0; j < height; ++j) gathered[j] = line[j * from.row_stride];
        }
        convert(&wide[i * height], from.row_stride == 1 ? line : gathered.data(), height);
      }
      widen(to.block(row, column, height, width),
            Matrix::of(wide.data(), width, height, height).transposed());
    }
  }
}

void narrow(const Matrix& to, const Matrix& from) {
  if (to.dtype == DType::Float) return move(to, from);
  const Converter convert(DType::Float, to.dtype);
  std::array<uint16_t, kRun> codes;
  for (int64_t row = 0; row < from.rows; ++row) {
    if (to.column_stride == 1) {
      convert(to.at(row, 0), from.floats(row), from.columns);
      continue;
    }
    for (int64_t column = 0; column < from.columns; column += kRun) {
      const int64_t width = std::min(kRun, from.columns - column);
      convert(codes.data(), from.floats(row) + column, width);
      auto* line = reinterpret_cast<uint16_t*>(to.at(row, column));
      for (int64_t j = 0; j < width; ++j) line[j * to.column_stride] = codes[j];
    }
  }
}

}  // namespace hostnpu::kernels
