// Orients a batch of matrix products, and finishes each tile of the output.
#include "kernels/matmul.h"

#include <array>

#include "kernels/loops/math.h"
#include "kernels/loops/matmul_tiles.h"
#include "kernels/loops/multiply.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kWidestTile = 2048;  // Of a thin product.

struct Operands {
  Matrix out;
  Matrix a;
  Matrix b;
  Matrix addend;

  Operands transposed() const {
    return {out.transposed(), b.transposed(), a.transposed(), addend.transposed()};
  }
};

Matrix matrix_at(const View& view, int64_t batch) {
  if (view.dtype == DType::Undefined) return {};
  const int rank = view.rank();
  int64_t offset = 0;
  for (int axis = rank - 3; axis >= 0; batch /= view.shape[axis--]) {
    offset += batch % view.shape[axis] * view.strides[axis];
  }
  const int64_t rows = view.shape[rank - 2];
  const int64_t columns = view.shape[rank - 1];
  // A single row or column counts as contiguous, so that it takes the fast paths.
  return {view.data == nullptr ? nullptr : view.data + offset * size_of(view.dtype),
          view.dtype,
          rows,
          columns,
          rows == 1 ? 1 : view.strides[rank - 2],
          columns == 1 ? 1 : view.strides[rank - 1]};
}

void compute_tile(const Matmul& problem, const Operands& tile) {
  const bool adds = tile.addend.data != nullptr;
  if (!adds && problem.alpha == 1 && tile.out.has_float_rows()) {
    return multiply(tile.out, tile.a, tile.b, false);
  }
  const int64_t width = tile.out.columns;
  const Matrix sums = tile_sums(tile.out.rows, width);
  multiply(sums, tile.a, tile.b, false);
  const float alpha = problem.alpha;
  const float beta = problem.beta;
  alignas(64) std::array<float, kWidestTile> addend;
  for (int64_t row = 0; row < sums.rows && (adds || alpha != 1); ++row) {
    float* line = sums.floats(row);
    if (!adds) {
      transform(line, width, [=](Packet sum) { return alpha * sum; }, line);
      continue;
    }
    if (row == 0 || tile.addend.row_stride != 0) {
      widen(Matrix::of(addend.data(), 1, width, width), tile.addend.row_range(row, 1));
    }
    const auto finish = [=](Packet sum, Packet term) { return alpha * sum + beta * term; };
    transform(line, width, finish, line, addend.data());
  }
  narrow(tile.out, sums);
}

void run_matmul(const Matmul& problem) {
  if (problem.out.numel() == 0) return;
  const auto given = [&](int64_t batch) {
    return Operands{matrix_at(problem.out, batch), matrix_at(problem.a, batch),
                    matrix_at(problem.b, batch), matrix_at(problem.addend, batch)};
  };
  // The transposed problem is better if that makes it thin, or its output row-major.
  const Matrix out = given(0).out;
  const bool transpose = out.rows > kThinRows && (out.columns <= kThinRows ||
                                                  (out.row_stride == 1 && out.column_stride != 1));
  const int64_t rows = transpose ? out.columns : out.rows;
  const int64_t columns = transpose ? out.rows : out.columns;
  const int64_t depth = problem.a.shape.back();
  const MatmulSizes sizes{problem.out.numel() / (rows * columns), rows, columns, depth};
  for_each_tile(sizes, rows <= kThinRows ? kWidestTile : kTileColumns, [&](const MatmulTile& tile) {
    const auto [batch, row, column, height, width] = tile;
    const Operands whole = transpose ? given(batch).transposed() : given(batch);
    compute_tile(problem, {whole.out.block(row, column, height, width),
                           whole.a.row_range(row, height), whole.b.block(0, column, depth, width),
                           whole.addend.block(row, column, height, width)});
  });
}

const Provide kMatmul(matmul, run_matmul);

}  // namespace
}  // namespace hostnpu::kernels
