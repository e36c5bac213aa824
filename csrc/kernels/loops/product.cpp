// Shares a batch of matrix products among threads, and finishes each tile of the output.
#include "kernels/product.h"

#include <array>
#include <memory>

#include "kernels/loops/math.h"
#include "kernels/loops/matrix.h"
#include "kernels/loops/parallel.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kBandRows = 384;  // Enough rows to pay for packing b again in each band.
constexpr int64_t kTileElements = kBandRows * 256;
constexpr int64_t kStripColumns = 64;  // The unit of work. A multiple of every level's panel.
constexpr int64_t kWidestTile = 2048;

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

float* tile_buffer() {
  struct alignas(64) Buffer {
    std::array<float, kTileElements> sums;
  };
  thread_local const std::unique_ptr<Buffer> own(new Buffer);
  return own->sums.data();
}

void compute_tile(const Product& problem, const Operands& tile) {
  const bool adds = tile.addend.data != nullptr;
  if (!adds && problem.alpha == 1 && tile.out.has_float_rows()) {
    return multiply(tile.out, tile.a, tile.b, false);
  }
  const int64_t width = tile.out.columns;
  const Matrix sums = Matrix::of(tile_buffer(), tile.out.rows, width, width);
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

void run_product(const Product& problem) {
  if (problem.out.numel() == 0) return;
  const auto given = [&](int64_t batch) {
    return Operands{matrix_at(problem.out, batch), matrix_at(problem.a, batch),
                    matrix_at(problem.b, batch), matrix_at(problem.addend, batch)};
  };
  // The transposed problem is better if that makes it thin, or its output row-major.
  const Matrix out = given(0).out;
  const bool turn = out.rows > kThinRows &&
                    (out.columns <= kThinRows || (out.row_stride == 1 && out.column_stride != 1));
  const int64_t rows = turn ? out.columns : out.rows;
  const int64_t columns = turn ? out.rows : out.columns;
  const int64_t depth = problem.a.shape.back();

  // Bands depend on the shape alone. A thread merges the neighbouring strips that it is given.
  const int64_t bands = ceil_div(rows, kBandRows);
  const int64_t band_rows = ceil_div(rows, bands);
  const int64_t strips = ceil_div(columns, kStripColumns);
  const int64_t most_strips = (rows <= kThinRows ? kWidestTile : 256) / kStripColumns;
  const int64_t batches = problem.out.numel() / (rows * columns);
  // A packed product does several multiplications for the price of one elementwise operation.
  const int64_t cost = std::min(columns, kStripColumns) * (depth + 1) * ceil_div(band_rows, 8);

  parallel_for(batches * bands * strips, cost, [&](int64_t begin, int64_t end) {
    for (int64_t unit = begin; unit < end;) {
      const int64_t strip = unit % strips;
      const int64_t count = std::min({end - unit, strips - strip, most_strips});
      const int64_t row = unit / strips % bands * band_rows;
      const int64_t column = strip * kStripColumns;
      const int64_t height = std::min(band_rows, rows - row);
      const int64_t width = std::min(count * kStripColumns, columns - column);
      const Operands batch = given(unit / strips / bands);
      const Operands whole = turn ? batch.transposed() : batch;
      compute_tile(problem, {whole.out.block(row, column, height, width),
                             whole.a.row_range(row, height), whole.b.block(0, column, depth, width),
                             whole.addend.block(row, column, height, width)});
      unit += count;
    }
  });
}

const Provide kProduct(product, run_product);

}  // namespace
}  // namespace hostnpu::kernels
