// Kernels that address one tensor by the values of another. Those that follow indices expect them
// to have passed `check_indices`, but stay inside their tensors even if a caller's output overlaps
// the indices and so changes them on the way.
#pragma once

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// The axis of a tensor that indices choose from.
struct IndexedAxis {
  int number;  // For messages.
  int64_t size;
  int64_t stride;
  bool wraps = false;  // A negative index counts from the end.
};

// Faults on an index that is not on the axis, and names it.
inline constinit Kernel<void(const View& indices, const IndexedAxis& axis)> check_indices{
    "check_indices"};

// Each element of `out` is read from `source`, `indices` steps along `axis` from its own position.
// Both inputs broadcast to the shape of `out`.
inline constinit Kernel<void(const View& out, const View& source, const View& indices,
                             const IndexedAxis& axis)>
    take{"take"};

// offsets += indices * axis.stride, so that one `take` can serve several axes.
inline constinit Kernel<void(const View& offsets, const View& indices, const IndexedAxis& axis)>
    add_offsets{"add_offsets"};

// out[r] = the sum, or the mean, of every rows[i] with indices[i] == r, taken in the order of i.
// All views are contiguous.
struct RowSums {
  View out;
  View rows;
  View indices;  // INT64.
  View links;    // Scratch: one INT64 for each row of `out`, and then one for each index.
  int64_t skipped_row;
  bool averages;
};

inline constinit Kernel<void(const RowSums&)> sum_rows_by_index{"sum_rows_by_index"};

}  // namespace hostnpu::kernels
