// Kernels that find positions. They have no arithmetic to vectorise, so they are compiled only
// once.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/view.h"

namespace hostnpu::kernels {

// `order` gets the positions of `keys` from the smallest key up, equal ones in their own order.
void stable_order(std::span<int64_t> order, std::span<const int64_t> keys);

// Puts the `count` best of `candidates` first, best first. They are positions in `scores`. Ties go
// to the lower position, and NaN is the best.
void rank_best(std::span<int32_t> candidates, int64_t count, const float* scores);

// out[places[i]] = rows[i], in the order of i. A place outside `out` is passed over.
void put_rows(const View& out, const View& rows, const int64_t* places);

// Writes a row of coordinates for each flag that is set, and returns their number. `flags` has
// `shape`, and is contiguous.
int64_t find_nonzero(int64_t* coordinates, const uint8_t* flags, const Dims& shape);

}  // namespace hostnpu::kernels
