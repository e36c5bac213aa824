// The blocking is the usual one: a block of b is widened and packed into panels that stay in the
// second-level cache, and a few rows of a, in the first, sweep across them.
#include "kernels/loops/matrix.h"

#include <algorithm>
#include <array>
#include <memory>

#include "kernels/loops/convert.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/tile.h"

namespace hostnpu::kernels {
namespace {

constexpr int kSliverRows = 6;
constexpr int64_t kDepth = 256;  // Of the sum in one block. Fixed, since it sets the rounding.
constexpr int64_t kBlockColumns = 256;
constexpr int64_t kStagedRows = 48;  // A multiple of both kSliverRows and kLanes.
constexpr int64_t kRun = 512;        // Elements that are converted or gathered at once.

// These stand for the chip's on-core buffers: their size is fixed, whatever the problem's.
struct alignas(64) Buffers {
  std::array<float, kDepth * kBlockColumns> panels;
  std::array<float, kStagedRows * kDepth> rows;
};

Buffers& buffers() {
  thread_local const std::unique_ptr<Buffers> own(new Buffers);
  return *own;
}

Tile tile_of(const Matrix& matrix) {
  const int64_t size = size_of(matrix.dtype);
  return {matrix.data, matrix.row_stride * size, matrix.column_stride * size};
}

// kRows x kPackets accumulators stay in registers for the whole depth of a block.
template <int kRows, int kPackets>
void multiply_sliver(const Matrix& out, const Matrix& a, const float* panel, bool accumulate) {
  Packet sums[kRows][kPackets] = {};
  const float* rows[kRows];
  for (int r = 0; r < kRows; ++r) rows[r] = a.floats(r);
  const int64_t depth = a.columns;
  for (int64_t k = 0; k < depth; ++k, panel += kPanel) {
    Packet b[kPackets];
    for (int p = 0; p < kPackets; ++p) b[p] = load(panel + p * kLanes);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const Packet value = splat(rows[r][k]);
      for (int p = 0; p < kPackets; ++p) sums[r][p] = multiply_add(value, b[p], sums[r][p]);
    }
  }
  const int64_t last = out.columns - (kPackets - 1) * kLanes;
  float* to = out.floats(0);
  const int64_t stride = out.row_stride;
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r, to += stride) {
#pragma GCC unroll 4
    for (int p = 0; p < kPackets; ++p) {
      float* place = to + p * kLanes;
      if (p < kPackets - 1 || last == kLanes) {
        store(place, accumulate ? load(place) + sums[r][p] : sums[r][p]);
      } else {
        store_part(place, accumulate ? load_part(place, last) + sums[r][p] : sums[r][p], last);
      }
    }
  }
}

using Sliver = void (*)(const Matrix&, const Matrix&, const float*, bool);

constexpr auto kSlivers = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array<Sliver, sizeof...(kIndex)>{
      multiply_sliver<kIndex / kPanelPackets + 1, kIndex % kPanelPackets + 1>...};
}(std::make_integer_sequence<int, kSliverRows * kPanelPackets>{});

void pack_panels(float* panels, const Matrix& b) {
  if (b.columns % kLanes != 0) {  // Stale lanes could be subnormal, and slow.
    std::fill_n(panels + b.columns / kPanel * kPanel * b.rows, kPanel * b.rows, 0.0F);
  }
  if (b.column_stride != 1) {
    for (int64_t column = 0; column < b.columns; column += kPanel) {
      const int64_t width = std::min(kPanel, b.columns - column);
      widen(Matrix::of(panels + column * b.rows, b.rows, width, kPanel),
            b.block(0, column, b.rows, width));
    }
    return;
  }
  // Row by row across all the panels, so that b is read in the order of its memory.
  const Converter convert(b.dtype, DType::Float);
  alignas(64) std::array<float, kBlockColumns> wide;
  for (int64_t k = 0; k < b.rows; ++k) {
    const float* row = b.dtype == DType::Float ? b.floats(k) : wide.data();
    if (b.dtype != DType::Float) convert(wide.data(), b.at(k, 0), b.columns);
    for (int64_t column = 0; column < b.columns; column += kLanes) {
      const int64_t left = b.columns - column;
      store(panels + (column / kPanel * b.rows + k) * kPanel + column % kPanel,
            left >= kLanes ? load(row + column) : load_part(row + column, left));
    }
  }
}

// `matrix` if it has float rows, and otherwise a copy in `buffer`.
Matrix with_float_rows(const Matrix& matrix, float* buffer) {
  if (matrix.has_float_rows()) return matrix;
  const Matrix staged = Matrix::of(buffer, matrix.rows, matrix.columns, matrix.columns);
  widen(staged, matrix);
  return staged;
}

void multiply_block(const Matrix& out, const Matrix& a, const Matrix& b, bool accumulate) {
  Buffers& own = buffers();
  pack_panels(own.panels.data(), b);
  for (int64_t first = 0; first < a.rows; first += kStagedRows) {
    const Matrix rows =
        with_float_rows(a.row_range(first, std::min(kStagedRows, a.rows - first)), own.rows.data());
    for (int64_t row = 0; row < rows.rows; row += kSliverRows) {
      const int64_t height = std::min<int64_t>(kSliverRows, rows.rows - row);
      const Matrix sliver = Matrix::of(rows.floats(row), height, rows.columns, rows.row_stride);
      for (int64_t column = 0; column < b.columns; column += kPanel) {
        const int64_t width = std::min(kPanel, b.columns - column);
        kSlivers[(height - 1) * kPanelPackets + ceil_div(width, kLanes) - 1](
            Matrix::of(out.floats(first + row) + column, height, width, out.row_stride), sliver,
            own.panels.data() + column * b.rows, accumulate);
      }
    }
  }
}

constexpr int64_t kThinGroup = 4;  // Lines of b that are read together.
constexpr int64_t kThinRun = 2048;

// The lines of a group, with the last repeated if there are too few.
std::array<const float*, kThinGroup> group_of(const Matrix& lines) {
  std::array<const float*, kThinGroup> group;
  for (int64_t i = 0; i < kThinGroup; ++i) group[i] = lines.floats(std::min(i, lines.rows - 1));
  return group;
}

// out += a @ b as dot products, for a b whose columns are contiguous.
void add_dots(const Matrix& out, const Matrix& a, const Matrix& b, float* buffer) {
  const Matrix columns = b.transposed();
  for (int64_t first = 0; first < columns.rows; first += kThinGroup) {
    const int64_t count = std::min(kThinGroup, columns.rows - first);
    const auto lines = group_of(with_float_rows(columns.row_range(first, count), buffer));
    for (int64_t row = 0; row < a.rows; ++row) {
      const float* x = a.floats(row);
      Packet sums[kThinGroup] = {};
      int64_t k = 0;
      for (; k + kLanes <= a.columns; k += kLanes) {
        const Packet values = load(x + k);
        for (int i = 0; i < kThinGroup; ++i)
          sums[i] = multiply_add(values, load(lines[i] + k), sums[i]);
      }
      if (const int64_t left = a.columns - k; left > 0) {
        const Packet values = load_part(x + k, left);
        for (int i = 0; i < kThinGroup; ++i) {
          sums[i] = multiply_add(values, load_part(lines[i] + k, left), sums[i]);
        }
      }
      for (int i = 0; i < kThinGroup; ++i) {
        if (i < count) out.floats(row)[first + i] += Eigen::internal::predux(sums[i]);
      }
    }
  }
}

// out += a @ b as a weighted sum of the rows of b.
void add_rows(const Matrix& out, const Matrix& a, const Matrix& b, float* buffer) {
  for (int64_t k = 0; k < b.rows; k += kThinGroup) {
    const int64_t count = std::min(kThinGroup, b.rows - k);
    const auto lines = group_of(with_float_rows(b.row_range(k, count), buffer));
    for (int64_t row = 0; row < a.rows; ++row) {
      float* sums = out.floats(row);
      Packet weights[kThinGroup];
      for (int i = 0; i < kThinGroup; ++i) weights[i] = splat(i < count ? a.floats(row)[k + i] : 0);
      const auto add = [&](Packet sum, const auto& read) {
        for (int i = 0; i < kThinGroup; ++i) {
          if (i < count) sum = multiply_add(weights[i], read(lines[i]), sum);
        }
        return sum;
      };
      const int64_t width = b.columns;
      int64_t j = 0;
      for (; j + kLanes <= width; j += kLanes) {
        store(sums + j, add(load(sums + j), [&](const float* line) { return load(line + j); }));
      }
      if (const int64_t left = width - j; left > 0) {
        const auto read = [&](const float* line) { return load_part(line + j, left); };
        store_part(sums + j, add(read(sums), read), left);
      }
    }
  }
}

// Decoding is bound by reading the weights, so b is read once, in order, and never packed.
void multiply_thin(const Matrix& out, const Matrix& a, const Matrix& b) {
  static_assert(kThinRows * kThinRun <= kStagedRows * kDepth);
  Buffers& own = buffers();
  const bool dots = b.row_stride == 1 && b.column_stride != 1;
  for (int64_t k = 0; k < a.columns; k += kThinRun) {
    const int64_t depth = std::min(kThinRun, a.columns - k);
    const Matrix x = with_float_rows(a.block(0, k, a.rows, depth), own.rows.data());
    for (int64_t column = 0; column < b.columns; column += kThinRun) {
      const int64_t width = std::min(kThinRun, b.columns - column);
      (dots ? add_dots : add_rows)(out.block(0, column, out.rows, width), x,
                                   b.block(k, column, depth, width), own.panels.data());
    }
  }
}

}  // namespace

void widen(const Matrix& to, const Matrix& from) {
  if (from.dtype == DType::Float) {
    return move_tile(tile_of(to), tile_of(from), from.rows, from.columns, sizeof(float));
  }
  const Converter convert(from.dtype, DType::Float);
  if (from.column_stride == 1) {
    for (int64_t row = 0; row < from.rows; ++row)
      convert(to.floats(row), from.at(row, 0), from.columns);
    return;
  }
  // A transposed matrix is converted along its contiguous axis, and turned once it is wide.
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
  if (to.dtype == DType::Float) {
    return move_tile(tile_of(to), tile_of(from), from.rows, from.columns, sizeof(float));
  }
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

void multiply(const Matrix& out, const Matrix& a, const Matrix& b, bool accumulate) {
  if (a.rows <= kThinRows || a.columns == 0) {
    for (int64_t row = 0; row < out.rows && !accumulate; ++row) {
      std::fill_n(out.floats(row), out.columns, 0.0F);
    }
    return multiply_thin(out, a, b);
  }
  for (int64_t column = 0; column < b.columns; column += kBlockColumns) {
    const int64_t width = std::min(kBlockColumns, b.columns - column);
    for (int64_t k = 0; k < a.columns; k += kDepth) {
      const int64_t depth = std::min(kDepth, a.columns - k);
      multiply_block(out.block(0, column, out.rows, width), a.block(0, k, a.rows, depth),
                     b.block(k, column, depth, width), accumulate || k > 0);
    }
  }
}

}  // namespace hostnpu::kernels
