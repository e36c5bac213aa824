// Moving a rectangle of elements between two layouts.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hostnpu::kernels {

struct Tile {
  std::byte* data;
  int64_t row_step;  // Both in bytes.
  int64_t column_step;
};

template <class T>
T& at(const Tile& tile, int64_t row, int64_t column) {
  return *reinterpret_cast<T*>(tile.data + row * tile.row_step + column * tile.column_step);
}

// `size` is that of one element: 1, 2, 4, 8 or 16 bytes.
void move_tile(const Tile& out, const Tile& in, int64_t rows, int64_t columns, int64_t size);

}  // namespace hostnpu::kernels
