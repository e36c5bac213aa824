// The blocking is the usual one: a block of b is widened and packed into panels that stay in the
// second-level cache, and a few rows of a, in the first, sweep across them.
#include "kernels/loops/multiply.h"

#include <algorithm>
#include <array>
#include <optional>

#include "kernels/loops/convert.h"
#include "kernels/loops/formats.h"
#include "kernels/loops/parallel.h"

namespace hostnpu::kernels {
namespace {

constexpr int kSliverRows = 6;
constexpr int64_t kDepth = 256;  // Of the sum in one block. Fixed, since it sets the rounding.
constexpr int64_t kBlockColumns = 256;
constexpr int64_t kStagedRows = 48;  // A multiple of both kSliverRows and kLanes.

struct PackingBuffers {
  alignas(64) std::array<float, kDepth * kBlockColumns> panels;
  alignas(64) std::array<float, kStagedRows * kDepth> rows;
  alignas(64) std::array<float, kDepth * kStagedRows> transposed_rows;
};

// What a lane of the innermost loop holds: a float, or two BF16 neighbours along the depth.
enum class Lane : uint8_t { Float, Pair };

#ifdef __AVX512F__
// On AMD's cores the instruction for pairs doubles the speed. On Intel's it is no gain. Like CPU
// PyTorch, which uses it too, it takes subnormal numbers for zero.
const bool kPairsPay = (__builtin_cpu_init(), __builtin_cpu_is("amd") != 0) &&
                       __builtin_cpu_supports("avx512bf16") != 0;

bool in_pairs(const Matrix& a, const Matrix& b) {
  return kPairsPay && a.dtype == DType::BFloat16 && b.dtype == DType::BFloat16;
}
#endif

template <Lane kLane>
Packet add_products(Packet a, Packet b, Packet sums) {
#ifdef __AVX512F__
  if constexpr (kLane == Lane::Pair) {
    // Its intrinsic would need an ISA of its own.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
#endif
  return multiply_add(a, b, sums);
}

// kRows x kPackets accumulators stay in registers for the whole depth of a block.
template <Lane kLane, int kRows, int kPackets>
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
      for (int p = 0; p < kPackets; ++p) sums[r][p] = add_products<kLane>(value, b[p], sums[r][p]);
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

template <Lane kLane>
constexpr auto kSlivers = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array<Sliver, sizeof...(kIndex)>{
      multiply_sliver<kLane, kIndex / kPanelPackets + 1, kIndex % kPanelPackets + 1>...};
}(std::make_integer_sequence<int, kSliverRows * kPanelPackets>{});

// Goes row by row across all the panels, so that b is read in the order of its memory.
// `row_at(k, buffer)` returns a row of lanes, which it may make in the buffer.
template <class RowAt>
void pack_rows(float* panels, int64_t depth, int64_t columns, const RowAt& row_at) {
  alignas(64) std::array<float, kBlockColumns> buffer;
  for (int64_t k = 0; k < depth; ++k) {
    const float* row = row_at(k, buffer.data());
    for (int64_t column = 0; column < columns; column += kLanes) {
      const int64_t left = columns - column;
      store(panels + (column / kPanel * depth + k) * kPanel + column % kPanel,
            left >= kLanes ? load(row + column) : load_part(row + column, left));
    }
  }
}

void pack_panels(float* panels, const Matrix& b) {
  if (b.column_stride == 1) {
    const Converter convert(b.dtype, DType::Float);
    return pack_rows(panels, b.rows, b.columns, [&](int64_t k, float* buffer) {
      if (b.dtype == DType::Float) return b.floats(k);
      convert(buffer, b.at(k, 0), b.columns);
      return buffer;
    });
  }
  if (b.columns % kLanes != 0) {  // Stale lanes could be subnormal, and slow.
    std::fill_n(panels + b.columns / kPanel * kPanel * b.rows, kPanel * b.rows, 0.0F);
  }
  for (int64_t column = 0; column < b.columns; column += kPanel) {
    const int64_t width = std::min(kPanel, b.columns - column);
    widen(Matrix::of(panels + column * b.rows, b.rows, width, kPanel),
          b.block(0, column, b.rows, width));
  }
}

// `matrix` if it has float rows, and otherwise a copy in `buffer`.
Matrix with_float_rows(const Matrix& matrix, float* buffer) {
  if (matrix.has_float_rows()) return matrix;
  const Matrix staged = Matrix::of(buffer, matrix.rows, matrix.columns, matrix.columns);
  widen(staged, matrix);
  return staged;
}

// A BF16 matrix with each pair of columns seen as one float, if they lie in memory like one.
std::optional<Matrix> as_pairs(const Matrix& matrix) {
  if (matrix.column_stride != 1 || matrix.columns % 2 != 0 ||
      (matrix.rows > 1 && matrix.row_stride % 2 != 0) ||
      reinterpret_cast<uintptr_t>(matrix.data) % sizeof(float) != 0) {
    return std::nullopt;
  }
  return Matrix::of(reinterpret_cast<float*>(matrix.data), matrix.rows, matrix.columns / 2,
                    matrix.row_stride / 2);
}

// Interleaves rows 2k and 2k + 1 of a BF16 matrix. A last row on its own pairs with zeros.
float* pair_rows(const Matrix& matrix, int64_t k, float* buffer) {
  const bool whole = 2 * k + 1 < matrix.rows;
  const auto* low = reinterpret_cast<const uint16_t*>(matrix.at(2 * k, 0));
  const uint16_t* high = whole ? low + matrix.row_stride : low;
  const uint32_t kept = whole ? 0xFFFFFFFF : 0xFFFF;
  auto* pairs = reinterpret_cast<uint32_t*>(buffer);
  const auto interleave = [=, columns = matrix.columns](auto stride) {
#pragma omp simd
    for (int64_t j = 0; j < columns; ++j) {
      pairs[j] = (low[j * stride] | uint32_t{high[j * stride]} << 16) & kept;
    }
  };
  if (matrix.column_stride == 1) {
    interleave(std::integral_constant<int64_t, 1>{});
  } else {
    interleave(matrix.column_stride);
  }
  return buffer;
}

template <Lane kLane>
void pack_lanes(float* panels, const Matrix& b) {
  if constexpr (kLane == Lane::Float) return pack_panels(panels, b);
  if (const auto pairs = as_pairs(b.transposed())) return pack_panels(panels, pairs->transposed());
  pack_rows(panels, ceil_div(b.rows, 2), b.columns,
            [&](int64_t k, float* buffer) { return pair_rows(b, k, buffer); });
}

template <Lane kLane>
Matrix rows_of_lanes(const Matrix& a, PackingBuffers& own) {
  if constexpr (kLane == Lane::Float) return with_float_rows(a, own.rows.data());
  if (const auto pairs = as_pairs(a)) return *pairs;
  const Matrix transposed =
      Matrix::of(own.transposed_rows.data(), ceil_div(a.columns, 2), a.rows, a.rows);
  for (int64_t k = 0; k < transposed.rows; ++k) pair_rows(a.transposed(), k, transposed.floats(k));
  return with_float_rows(transposed.transposed(), own.rows.data());
}

template <Lane kLane>
void multiply_block(const Matrix& out, const Matrix& a, const Matrix& b, bool accumulate) {
  PackingBuffers& own = on_core<PackingBuffers>();
  pack_lanes<kLane>(own.panels.data(), b);
  for (int64_t first = 0; first < a.rows; first += kStagedRows) {
    const Matrix rows =
        rows_of_lanes<kLane>(a.row_range(first, std::min(kStagedRows, a.rows - first)), own);
    for (int64_t row = 0; row < rows.rows; row += kSliverRows) {
      const int64_t height = std::min<int64_t>(kSliverRows, rows.rows - row);
      const Matrix sliver = Matrix::of(rows.floats(row), height, rows.columns, rows.row_stride);
      for (int64_t column = 0; column < b.columns; column += kPanel) {
        const int64_t width = std::min(kPanel, b.columns - column);
        kSlivers<kLane>[(height - 1) * kPanelPackets + ceil_div(width, kLanes) - 1](
            Matrix::of(out.floats(first + row) + column, height, width, out.row_stride), sliver,
            own.panels.data() + column* rows.columns, accumulate);
      }
    }
  }
}

template <Lane kLane>
void multiply_blocks(const Matrix& out, const Matrix& a, const Matrix& b, bool accumulate) {
  constexpr int64_t kStep = kLane == Lane::Pair ? 2 * kDepth : kDepth;
  for (int64_t column = 0; column < b.columns; column += kBlockColumns) {
    const int64_t width = std::min(kBlockColumns, b.columns - column);
    for (int64_t k = 0; k < a.columns; k += kStep) {
      const int64_t depth = std::min(kStep, a.columns - k);
      multiply_block<kLane>(out.block(0, column, out.rows, width), a.block(0, k, a.rows, depth),
                            b.block(k, column, depth, width), accumulate || k > 0);
    }
  }
}

constexpr int64_t kThinGroup = 4;  // Lines of b that are read together.
constexpr int64_t kThinRun = 2048;

// Some rows that are read together, with the last repeated if there are too few. Those of a half
// format are contiguous, and are widened as they are read. Others may be widened into `buffer`.
template <class Format>
class LineGroup {
 public:
  LineGroup(const Matrix& given, float* buffer) {
    const Matrix rows = Format::kDType == DType::Float ? with_float_rows(given, buffer) : given;
    for (int64_t i = 0; i < kThinGroup; ++i) {
      lines_[i] =
          reinterpret_cast<const Code*>(rows.data) + std::min(i, rows.rows - 1) * rows.row_stride;
    }
    group_bytes_ = kThinGroup * rows.row_stride * sizeof(Code);
  }

  // Lines are too short for the processor to learn that it should fetch the later ones.
  void prefetch_later(int line, int64_t at) const {
    const uintptr_t later = reinterpret_cast<uintptr_t>(lines_[line] + at) + 2 * group_bytes_;
    __builtin_prefetch(reinterpret_cast<const void*>(later));  // NOLINT(performance-no-int-to-ptr)
  }

  Packet whole(int line, int64_t at) const { return Format::in_order(lines_[line] + at); }
  Packet part(int line, int64_t at, int64_t count) const {
    return load_first<Format>(lines_[line] + at, count);
  }

 private:
  using Code = typename Format::Code;

  std::array<const Code*, kThinGroup> lines_;
  uintptr_t group_bytes_;
};

// out += a @ b as dot products, for a b whose columns are contiguous.
template <class Format, Lane kLane = Lane::Float>
void add_dots(const Matrix& out, const Matrix& a, const Matrix& b, float* buffer) {
  const Matrix columns = b.transposed();
  for (int64_t first = 0; first < columns.rows; first += kThinGroup) {
    const int64_t count = std::min(kThinGroup, columns.rows - first);
    const LineGroup<Format> lines(columns.row_range(first, count), buffer);
    for (int64_t row = 0; row < a.rows; ++row) {
      const float* x = a.floats(row);
      Packet sums[kThinGroup] = {};
      int64_t k = 0;
      for (; k + kLanes <= a.columns; k += kLanes) {
        const Packet values = load(x + k);
        for (int i = 0; i < kThinGroup; ++i) {
          lines.prefetch_later(i, k);
          sums[i] = add_products<kLane>(values, lines.whole(i, k), sums[i]);
        }
      }
      if (const int64_t left = a.columns - k; left > 0) {
        const Packet values = load_part(x + k, left);
        for (int i = 0; i < kThinGroup; ++i) {
          sums[i] = add_products<kLane>(values, lines.part(i, k, left), sums[i]);
        }
      }
      for (int i = 0; i < kThinGroup; ++i) {
        if (i < count) out.floats(row)[first + i] += Eigen::internal::predux(sums[i]);
      }
    }
  }
}

// out += a @ b as a weighted sum of the rows of b.
template <class Format>
void add_rows(const Matrix& out, const Matrix& a, const Matrix& b, float* buffer) {
  for (int64_t k = 0; k < b.rows; k += kThinGroup) {
    const int64_t count = std::min(kThinGroup, b.rows - k);
    const LineGroup<Format> lines(b.row_range(k, count), buffer);
    for (int64_t row = 0; row < a.rows; ++row) {
      float* sums = out.floats(row);
      Packet weights[kThinGroup];
      for (int i = 0; i < kThinGroup; ++i) weights[i] = splat(i < count ? a.floats(row)[k + i] : 0);
      const auto add = [&](Packet sum, const auto& read) {
        for (int i = 0; i < kThinGroup; ++i) {
          if (i < count) sum = multiply_add(weights[i], read(i), sum);
        }
        return sum;
      };
      const int64_t width = b.columns;
      int64_t j = 0;
      for (; j + kLanes <= width; j += kLanes) {
        store(sums + j, add(load(sums + j), [&](int i) { return lines.whole(i, j); }));
      }
      if (const int64_t left = width - j; left > 0) {
        const auto read = [&](int i) { return lines.part(i, j, left); };
        store_part(sums + j, add(load_part(sums + j, left), read), left);
      }
    }
  }
}

auto thin_loop(DType format, bool dots) {
#ifdef __F16C__
  if (format == DType::Float16) return dots ? &add_dots<Float16Format> : &add_rows<Float16Format>;
#endif
  if (format == DType::BFloat16)
    return dots ? &add_dots<BFloat16Format> : &add_rows<BFloat16Format>;
  return dots ? &add_dots<FloatFormat> : &add_rows<FloatFormat>;
}

// Decoding is bound by reading the weights, so b is read once, in order, and never packed.
void multiply_thin(const Matrix& out, const Matrix& a, const Matrix& b) {
  static_assert(kThinRows * kThinRun <= kStagedRows * kDepth);
  PackingBuffers& own = on_core<PackingBuffers>();
  const bool dots = b.row_stride == 1 && b.column_stride != 1;
#ifdef __AVX512F__
  if (dots && in_pairs(a, b)) {
    const auto x = as_pairs(a);
    const auto columns = as_pairs(b.transposed());
    if (x && columns)
      return add_dots<FloatFormat, Lane::Pair>(out, *x, columns->transposed(), nullptr);
  }
#endif
  const auto add = thin_loop(dots || b.column_stride == 1 ? b.dtype : DType::Float, dots);
  for (int64_t k = 0; k < a.columns; k += kThinRun) {
    const int64_t depth = std::min(kThinRun, a.columns - k);
    const Matrix x = with_float_rows(a.block(0, k, a.rows, depth), own.rows.data());
    for (int64_t column = 0; column < b.columns; column += kThinRun) {
      const int64_t width = std::min(kThinRun, b.columns - column);
      add(out.block(0, column, out.rows, width), x, b.block(k, column, depth, width),
          own.panels.data());
    }
  }
}

}  // namespace

void multiply(const Matrix& out, const Matrix& a, const Matrix& b, bool accumulate) {
  if (a.rows <= kThinRows || a.columns == 0) {
    for (int64_t row = 0; row < out.rows && !accumulate; ++row) {
      std::fill_n(out.floats(row), out.columns, 0.0F);
    }
    return multiply_thin(out, a, b);
  }
#ifdef __AVX512F__
  if (in_pairs(a, b)) {
    return multiply_blocks<Lane::Pair>(out, a, b, accumulate);
  }
#endif
  multiply_blocks<Lane::Float>(out, a, b, accumulate);
}

}  // namespace hostnpu::kernels
