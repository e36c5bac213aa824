#include "kernels/positions.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>
#include <utility>

#include "kernels/elementwise.h"

namespace hostnpu::kernels {

void stable_order(std::span<int64_t> order, std::span<const int64_t> keys) {
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int64_t position) { return std::pair(keys[position], position); });
}

void rank_best(std::span<int32_t> candidates, int64_t count, const float* scores) {
  const auto place = [&](int32_t position) {
    const bool is_number = !std::isnan(scores[position]);
    return std::tuple(is_number, is_number ? -scores[position] : 0, position);
  };
  const auto end = candidates.begin() + count;
  std::ranges::nth_element(candidates, end, {}, place);
  std::ranges::sort(candidates.begin(), end, {}, place);
}

void put_rows(const View& out, const View& rows, const int64_t* places) {
  const auto row_of = [](View view) {
    view.shape.erase(0);
    view.strides.erase(0);
    return view;
  };
  View to = row_of(out);
  View from = row_of(rows);
  const bool is_dense =
      is_contiguous(to.shape, to.strides) && is_contiguous(from.shape, from.strides);
  const int64_t size = size_of(out.dtype);
  const int64_t bytes = to.numel() * size;
  for (int64_t row = 0; row < rows.shape[0]; ++row) {
    if (places[row] < 0 || places[row] >= out.shape[0]) continue;
    to.data = out.data + places[row] * out.strides[0] * size;
    from.data = rows.data + row * rows.strides[0] * size;
    if (is_dense) {
      std::memmove(to.data, from.data, bytes);
    } else {
      copy(to, from);
    }
  }
}

int64_t find_nonzero(int64_t* coordinates, const uint8_t* flags, const Dims& shape) {
  const int64_t elements = shape.product();
  int64_t count = 0;
  Dims position = Dims::filled(shape.size(), 0);
  for (int64_t element = 0; element < elements; ++element) {
    if (flags[element] != 0) std::ranges::copy(position, coordinates + (count++ * shape.size()));
    for (int axis = shape.size() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) {
      position[axis] = 0;
    }
  }
  return count;
}

}  // namespace hostnpu::kernels
