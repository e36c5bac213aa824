// A block of the weight is decoded to floats in the order of its memory, and multiplied while it is
// in the cache. Floats hold the sum of kExactDepth products of codes exactly.
#include "kernels/quantized_matmul.h"

#include <array>
#include <cmath>

#include "kernels/loops/codes.h"
#include "kernels/loops/integer_multiply.h"
#include "kernels/loops/math.h"
#include "kernels/loops/matmul_tiles.h"
#include "kernels/loops/multiply.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kExactDepth = 1024;
constexpr int64_t kThickDepth = 256;
constexpr int64_t kThinBlock = 4096;  // Weights, as many as the first-level cache holds with ease.
constexpr int64_t kGroupUnit = 32;    // Divides every group, unless there is only one.
constexpr int64_t kScaleRows = kExactDepth / kGroupUnit;

struct alignas(64) DecodingBuffers {
  std::array<float, kBandRows * kThickDepth> x;
  std::array<float, kThickDepth * kTileColumns> weights;
  std::array<float, kScaleRows * kTileColumns> scales;
  std::array<float, kScaleRows * kTileColumns> offsets;
  std::array<int32_t, kBandRows * kTileColumns> totals;
};

int64_t whole_packets(int64_t count) { return ceil_div(count, kLanes) * kLanes; }

Matrix plain_matrix(const View& view) {
  return {view.data, view.dtype, view.shape[0], view.shape[1], view.strides[0], view.strides[1]};
}

Matrix decoded(const CodeMatrix& codes, float* buffer) {
  const Matrix rows = Matrix::of(buffer, codes.rows, codes.columns, whole_packets(codes.columns));
  for (int64_t row = 0; row < codes.rows; ++row) {
    decode_row(rows.floats(row), codes, row, [](Packet x, int64_t /*column*/) { return x; });
  }
  return rows;
}

// sums += x @ weight, where decode(k, column, depth, width) gives a block of the weight.
template <class Decode>
void add_product(const Matrix& sums, const Matrix& x, bool by_columns, const Decode& decode) {
  const bool is_thin = x.rows <= kThinRows;
  const int64_t depth = is_thin && !by_columns ? kThinBlock / kTileColumns : x.columns;
  const int64_t width = is_thin && by_columns ? kThinBlock / kExactDepth : sums.columns;
  for (int64_t k = 0; k < x.columns; k += depth) {
    for (int64_t column = 0; column < sums.columns; column += width) {
      const Matrix block =
          decode(k, column, std::min(depth, x.columns - k), std::min(width, sums.columns - column));
      multiply(sums.block(0, column, sums.rows, block.columns), x.block(0, k, x.rows, block.rows),
               block, true);
    }
  }
}

int64_t depth_for(int64_t rows) { return rows <= kThinRows ? kExactDepth : kThickDepth; }

Matrix zeroed_sums(const MatmulTile& tile) {
  const Matrix sums = tile_sums(tile.height, tile.width);
  std::fill_n(sums.floats(0), tile.height * tile.width, 0.0F);
  return sums;
}

// Some rows of the weight under one tile, with their scales and offsets at hand as floats.
class WeightBand {
 public:
  WeightBand(const WeightQuantizedMatmul& problem, const MatmulTile& tile, int64_t k, int64_t depth)
      : codes_(CodeMatrix::of(problem.weight).block(k, tile.column, depth, tile.width)),
        has_offset_(problem.offset.data != nullptr) {
    const int64_t first = k / problem.group;
    const int64_t groups = (k + depth - 1) / problem.group - first + 1;
    for (int64_t unit = 0; unit * kGroupUnit < depth; ++unit) {
      group_of_unit_[unit] = (k + unit * kGroupUnit) / problem.group - first;
    }
    const auto stage = [&](const View& view, float* buffer) {
      const Matrix part = plain_matrix(view).block(first, tile.column, groups, tile.width);
      if (codes_.runs_down()) {
        return widen(Matrix::of(buffer, tile.width, groups, kScaleRows), part.transposed());
      }
      widen(Matrix::of(buffer, groups, tile.width, kTileColumns), part);
    };
    stage(problem.scale, own_.scales.data());
    if (has_offset_) stage(problem.offset, own_.offsets.data());
  }

  Matrix operator()(int64_t k, int64_t column, int64_t depth, int64_t width) const {
    const CodeMatrix part = codes_.block(k, column, depth, width);
    const bool down = codes_.runs_down();
    const CodeMatrix lines = down ? part.transposed() : part;
    const Matrix floats =
        Matrix::of(own_.weights.data(), lines.rows, lines.columns, whole_packets(lines.columns));
    for (int64_t line = 0; line < lines.rows; ++line) {
      const int64_t start = down ? (column + line) * kScaleRows
                                 : group_of_unit_[(k + line) / kGroupUnit] * kTileColumns + column;
      const float* scales = own_.scales.data() + start;
      const float* offsets = own_.offsets.data() + start;
      const auto decode = [&](const auto& read) {
        if (!has_offset_) {
          return decode_row(floats.floats(line), lines, line,
                            [=](Packet x, int64_t at) { return x * read(scales, at); });
        }
        decode_row(floats.floats(line), lines, line, [=](Packet x, int64_t at) {
          return (x + read(offsets, at)) * read(scales, at);
        });
      };
      if (down) {
        decode([groups = group_of_unit_.data() + k / kGroupUnit](const float* values, int64_t at) {
          return splat(values[groups[static_cast<uint64_t>(at) / kGroupUnit]]);
        });
      } else {
        decode([](const float* values, int64_t at) { return load(values + at); });
      }
    }
    return down ? floats.transposed() : floats;
  }

  // A single row uses each weight once, so the weights need not be stored as floats.
  bool suits_one_row() const {
    return codes_.runs_down() && !has_offset_ && codes_.rows % kGroupUnit == 0 &&
           (!codes_.is_packed || (codes_.first % 2 == 0 && codes_.column_stride % 2 == 0));
  }

  void add_product_of_row(float* sums, const float* x) const {
    codes_.is_packed ? add_dots<true>(sums, x) : add_dots<false>(sums, x);
  }

 private:
  template <bool kPacked>
  void add_dots(float* sums, const float* x) const {
    const CodeMatrix codes = codes_;
    for (int64_t column = 0; column < codes.columns; ++column) {
      const int64_t start = codes.first + column * codes.column_stride;
      const float* scales = own_.scales.data() + column * kScaleRows;
      Packet sum = splat(0);
      for (int64_t k = 0; k < codes.rows; k += kGroupUnit) {
        Packet part = load(x + k) * load_codes<kPacked>(codes, start + k);
        for (int64_t i = kLanes; i < kGroupUnit; i += kLanes) {
          part = multiply_add(load(x + k + i), load_codes<kPacked>(codes, start + k + i), part);
        }
        sum = multiply_add(part, splat(scales[group_of_unit_[k / kGroupUnit]]), sum);
      }
      sums[column] += Eigen::internal::predux(sum);
    }
  }

  CodeMatrix codes_;
  bool has_offset_;
  std::array<int64_t, kScaleRows> group_of_unit_{};
  DecodingBuffers& own_ = on_core<DecodingBuffers>();
};

void run_weight_quantized_matmul(const WeightQuantizedMatmul& problem) {
  if (problem.out.numel() == 0) return;
  const MatmulSizes sizes{1, problem.out.shape[0], problem.out.shape[1], problem.x.shape[1]};
  const bool by_columns = CodeMatrix::of(problem.weight).runs_down();
  for_each_tile(sizes, kTileColumns, [&](const MatmulTile& tile) {
    const Matrix sums = zeroed_sums(tile);
    for (int64_t k = 0; k < sizes.depth; k += depth_for(tile.height)) {
      const int64_t depth = std::min(depth_for(tile.height), sizes.depth - k);
      const Matrix x = Matrix::of(on_core<DecodingBuffers>().x.data(), tile.height, depth, depth);
      widen(x, plain_matrix(problem.x).block(tile.row, k, tile.height, depth));
      const WeightBand band(problem, tile, k, depth);
      if (tile.height == 1 && band.suits_one_row()) {
        band.add_product_of_row(sums.floats(0), x.floats(0));
      } else {
        add_product(sums, x, by_columns, band);
      }
    }
    for (int64_t row = 0; row < tile.height && problem.bias.data != nullptr; ++row) {
      transform(sums.floats(row), tile.width, std::plus(), sums.floats(row),
                problem.bias.as<float>() + tile.column);
    }
    narrow(plain_matrix(problem.out).block(tile.row, tile.column, tile.height, tile.width), sums);
  });
}

// `totals` is contiguous, with the shape of the tile.
void add_exact_products(int32_t* totals, const IntegerMatmul& problem, const MatmulTile& tile) {
  DecodingBuffers& own = on_core<DecodingBuffers>();
  const CodeMatrix weight = CodeMatrix::of(problem.weight);
  const CodeMatrix rows = CodeMatrix::of(problem.x).block(tile.row, 0, tile.height, weight.rows);
  if (add_byte_products(totals, rows, weight.block(0, tile.column, weight.rows, tile.width)))
    return;
  for (int64_t start = 0; start < weight.rows; start += kExactDepth) {
    const Matrix sums = zeroed_sums(tile);
    const int64_t end = std::min(start + kExactDepth, weight.rows);
    for (int64_t k = start; k < end; k += depth_for(tile.height)) {
      const int64_t depth = std::min(depth_for(tile.height), end - k);
      const Matrix x = decoded(rows.block(0, k, tile.height, depth), own.x.data());
      add_product(
          sums, x, weight.runs_down(),
          [&](int64_t row, int64_t column, int64_t height, int64_t width) {
            const CodeMatrix part = weight.block(k + row, tile.column + column, height, width);
            return weight.runs_down() ? decoded(part.transposed(), own.weights.data()).transposed()
                                      : decoded(part, own.weights.data());
          });
    }
    const float* exact = sums.floats(0);
    for (int64_t i = 0; i < tile.height * tile.width; ++i)
      totals[i] += static_cast<int32_t>(exact[i]);
  }
}

template <class T, class Value>
void store_row(const Matrix& out, const Value& value) {
  for (int64_t j = 0; j < out.columns; ++j) {
    reinterpret_cast<T*>(out.data)[j * out.column_stride] = static_cast<T>(value(j));
  }
}

void finish_integer_row(const IntegerMatmul& problem, int64_t row, int64_t column,
                        std::span<const int32_t> totals) {
  const auto width = std::ssize(totals);
  const Matrix out = plain_matrix(problem.out).block(row, column, 1, width);
  if (out.dtype == DType::Int32)
    return store_row<int32_t>(out, [&](int64_t j) { return totals[j]; });
  alignas(64) std::array<float, kTileColumns> buffer;
  float* const values = buffer.data();
  for (int64_t j = 0; j < width; ++j) values[j] = static_cast<float>(totals[j]);
  if (problem.column_scale.data != nullptr) {
    transform(values, width, std::multiplies(), values, problem.column_scale.as<float>() + column);
  }
  if (problem.row_scale.data != nullptr) {
    const float factor = problem.row_scale.as<float>()[row * problem.row_scale.strides[0]];
    transform(values, width, [=](Packet x) { return x * factor; }, values);
  }
  if (problem.bias.data != nullptr) {
    transform(values, width, std::plus(), values, problem.bias.as<float>() + column);
  }
  if (out.dtype != DType::Int8) return narrow(out, Matrix::of(values, 1, width, width));
  store_row<int8_t>(out, [&](int64_t j) {
    return std::fmin(std::fmax(std::nearbyint(values[j]), -128.0F), 127.0F);
  });
}

void run_integer_matmul(const IntegerMatmul& problem) {
  if (problem.out.numel() == 0) return;
  const MatmulSizes sizes{1, problem.out.shape[0], problem.out.shape[1], problem.x.view.shape[1]};
  for_each_tile(sizes, kTileColumns, [&](const MatmulTile& tile) {
    int32_t* const totals = on_core<DecodingBuffers>().totals.data();
    for (int64_t row = 0; row < tile.height; ++row) {
      int32_t* const line = totals + row * tile.width;
      if (problem.integer_bias.data == nullptr) {
        std::fill_n(line, tile.width, 0);
      } else {
        std::copy_n(problem.integer_bias.as<int32_t>() + tile.column, tile.width, line);
      }
    }
    add_exact_products(totals, problem, tile);
    for (int64_t row = 0; row < tile.height; ++row) {
      finish_integer_row(problem, tile.row + row, tile.column,
                         std::span(totals + row * tile.width, tile.width));
    }
  });
}

void run_widen_codes(const View& out, const Nibbles& source) {
  const CodeMatrix codes = CodeMatrix::of(source);
  for (int64_t row = 0; row < codes.rows; ++row) {
    for (int64_t column = 0; column < codes.columns; column += kExactDepth) {
      const int64_t width = std::min(kExactDepth, codes.columns - column);
      move(plain_matrix(out).block(row, column, 1, width),
           decoded(codes.block(row, column, 1, width), on_core<DecodingBuffers>().x.data()));
    }
  }
}

const Provide kWeightQuantizedMatmul(weight_quantized_matmul, run_weight_quantized_matmul);
const Provide kIntegerMatmul(integer_matmul, run_integer_matmul);
const Provide kWidenCodes(widen_codes, run_widen_codes);

}  // namespace
}  // namespace hostnpu::kernels
