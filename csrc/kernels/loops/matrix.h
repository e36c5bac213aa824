// A strided matrix of floats or half floats, and copies between two.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/dtype.h"

namespace hostnpu::kernels {

struct Matrix {
  std::byte* data;
  DType dtype;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;  // Both in elements.
  int64_t column_stride;

  static Matrix of(float* data, int64_t rows, int64_t columns, int64_t row_stride) {
    return {reinterpret_cast<std::byte*>(data), DType::Float, rows, columns, row_stride, 1};
  }

  std::byte* at(int64_t row, int64_t column) const {
    return data + (row * row_stride + column * column_stride) * size_of(dtype);
  }
  float* floats(int64_t row) const { return reinterpret_cast<float*>(data) + row * row_stride; }
  bool has_float_rows() const { return dtype == DType::Float && column_stride == 1; }

  Matrix block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {at(row, column), dtype, height, width, row_stride, column_stride};
  }
  Matrix row_range(int64_t row, int64_t height) const { return block(row, 0, height, columns); }
  Matrix transposed() const { return {data, dtype, columns, rows, column_stride, row_stride}; }
};

// Between matrices of one shape and dtype.
void move(const Matrix& to, const Matrix& from);

// Both have the shape of `from` and one has float rows.
void widen(const Matrix& to, const Matrix& from);
void narrow(const Matrix& to, const Matrix& from);

}  // namespace hostnpu::kernels
