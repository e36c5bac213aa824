#include "kernels/positions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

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
