// Shares the outputs of a batch of matrix products among threads.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/loops/matrix.h"
#include "kernels/loops/parallel.h"

namespace hostnpu::kernels {

inline constexpr int64_t kBandRows = 384;  // Enough rows to pay for packing b again in each band.
inline constexpr int64_t kTileColumns = 256;

struct MatmulSizes {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

struct MatmulTile {
  int64_t batch;
  int64_t row;
  int64_t column;
  int64_t height;
  int64_t width;
};

// Room for a tile's float sums, which is this thread's until it asks again.
inline Matrix tile_sums(int64_t height, int64_t width) {
  struct Buffer {
    alignas(64) std::array<float, kBandRows * kTileColumns> sums;
  };
  return Matrix::of(on_core<Buffer>().sums.data(), height, width, width);
}

// A tile's rows depend on the sizes alone. For its columns, a thread merges the neighbouring strips
// that it is given, up to `widest`.
template <class Body>
void for_each_tile(const MatmulSizes& sizes, int64_t widest, const Body& body) {
  constexpr int64_t kStripColumns = 64;  // A multiple of every ISA's panel.
  const int64_t bands = ceil_div(sizes.rows, kBandRows);
  const int64_t band_rows = ceil_div(sizes.rows, bands);
  const int64_t strips = ceil_div(sizes.columns, kStripColumns);
  // A packed product does several multiplications for the price of one elementwise operation.
  const int64_t cost =
      std::min(sizes.columns, kStripColumns) * (sizes.depth + 1) * ceil_div(band_rows, 8);
  const int64_t gain = workers_may_sleep() ? cost / 4 : cost;
  parallel_for(sizes.batches * bands * strips, gain, [&](int64_t begin, int64_t end) {
    for (int64_t unit = begin; unit < end;) {
      const int64_t strip = unit % strips;
      const int64_t count = std::min({end - unit, strips - strip, widest / kStripColumns});
      const int64_t row = unit / strips % bands * band_rows;
      const int64_t column = strip * kStripColumns;
      body(MatmulTile{unit / strips / bands, row, column, std::min(band_rows, sizes.rows - row),
                      std::min(count * kStripColumns, sizes.columns - column)});
      unit += count;
    }
  });
}

}  // namespace hostnpu::kernels
