#include "kernels/pooling.h"

#include <array>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/runs.h"

namespace hostnpu::kernels {
namespace {

constexpr int32_t kNoIndex = -1;

// Lets one tap compete in `count` neighbouring windows. As on the CPU, the first of equal values
// wins, and the last NaN. A stride known at compile time keeps the loads in vectors.
template <class Stride>
void compete(float* best, int32_t* indices, const float* values, int32_t first_index, int32_t count,
             Stride stride) {
#pragma omp simd
  for (int32_t i = 0; i < count; ++i) {
    const float value = values[int64_t{i} * stride];
    const float held = best[i];
    const int32_t held_index = indices[i];
    const bool wins = (value > held) | (value != value) | (held_index == kNoIndex);
    best[i] = wins ? value : held;
    indices[i] = wins ? first_index + i * stride : held_index;
  }
}

// The windows [begin, end) of one row of the output.
void pool_run(float* best, int32_t* indices, RunReader<float>& read, const Windows& windows,
              int64_t plane, int64_t row, int64_t begin, int64_t end) {
  const auto& [rows, columns] = windows;
  const auto stride = static_cast<int32_t>(columns.stride);
  std::fill_n(best, end - begin, -std::numeric_limits<float>::infinity());
  std::fill_n(indices, end - begin, kNoIndex);
  const int64_t row_taps_end = rows.first_tap_from(row, rows.input);
  const int64_t taps_begin = columns.first_tap_from(end - 1, 0);
  const int64_t taps_end = columns.first_tap_from(begin, columns.input);
  for (int64_t row_tap = rows.first_tap_from(row, 0); row_tap < row_taps_end; ++row_tap) {
    const int64_t y = rows.position(row, row_tap);
    const int64_t line = (plane * rows.input + y) * columns.input;
    for (int64_t tap = taps_begin; tap < taps_end; ++tap) {
      int64_t first = begin;
      int64_t last = end - 1;
      while (first <= last && columns.position(first, tap) < 0) ++first;
      while (first <= last && columns.position(last, tap) >= columns.input) --last;
      if (first > last) continue;
      const int64_t x = columns.position(first, tap);
      // A whole line, if it fits, is converted once for all its taps.
      const float* values = columns.input <= kMaxRun ? read(line, columns.input) + x
                                                     : read(line + x, (last - first) * stride + 1);
      const auto first_index = static_cast<int32_t>(y * columns.input + x);
      const auto run = [&](auto step) {
        compete(best + (first - begin), indices + (first - begin), values, first_index,
                static_cast<int32_t>(last - first + 1), step);
      };
      if (stride == 1) {
        run(std::integral_constant<int32_t, 1>{});
      } else if (stride == 2) {
        run(std::integral_constant<int32_t, 2>{});
      } else {
        run(stride);
      }
    }
  }
}

void run_max_pool(const View& out, const View& indices, const View& input, const Windows& windows) {
  const int64_t height = windows.rows.output;
  const int64_t width = windows.columns.output;
  const int64_t run = ceil_div(kMaxRun, windows.columns.stride);
  const int64_t cost = width * std::min(windows.rows.taps * windows.columns.taps, kGrain);
  parallel_for(out.shape[0] * height, cost, [&](int64_t line, int64_t last) {
    RunReader<float> read(input);
    RunWriter<float> writer(out);
    std::array<int32_t, kMaxRun> unwanted;
    for (; line < last; ++line) {
      for (int64_t begin = 0; begin < width; begin += run) {
        const int64_t end = std::min(begin + run, width);
        const int64_t offset = line * width + begin;
        int32_t* const winners =
            indices.data != nullptr ? indices.as<int32_t>() + offset : unwanted.data();
        pool_run(writer.open(offset), winners, read, windows, line / height, line % height, begin,
                 end);
        writer.commit(offset, end - begin);
      }
    }
  });
}

void check_indices(const View& indices, int64_t plane_size) {
  const int32_t* values = indices.as<int32_t>();
  parallel_for(indices.numel(), 1, [&](int64_t begin, int64_t end) {
    int32_t lowest = 0;
    int32_t highest = kNoIndex;
#pragma omp simd reduction(min : lowest) reduction(max : highest)
    for (int64_t i = begin; i < end; ++i) {
      const int32_t value = values[i];
      lowest = value < lowest ? value : lowest;
      highest = value > highest ? value : highest;
    }
    if (lowest >= kNoIndex && highest < plane_size) return;
    fail(Status::KernelFault, "Index ", lowest < kNoIndex ? lowest : highest,
         " is out of bounds for a plane of ", plane_size, " elements.");
  });
}

void run_max_pool_backward(const View& grad_input, const View& grad_output, const View& indices) {
  const int64_t plane_size = grad_input.shape[1] * grad_input.shape[2];
  const int64_t outputs = indices.shape[1] * indices.shape[2];
  check_indices(indices, plane_size);
  parallel_for(indices.shape[0], plane_size + 2 * outputs, [&](int64_t plane, int64_t end) {
    RunReader<float> read(grad_output);
    for (; plane < end; ++plane) {
      float* sums = grad_input.as<float>() + plane * plane_size;
      std::fill_n(sums, plane_size, 0);
      for_each_run(outputs, [&](int64_t start, int64_t count) {
        const float* grads = read(plane * outputs + start, count);
        const int32_t* targets = indices.as<int32_t>() + plane * outputs + start;
        for (int64_t i = 0; i < count; ++i) {
          // Tested in full, since a caller may have let the indices overlap `grad_input`.
          const int64_t target = targets[i];
          if (target >= 0 && target < plane_size) sums[target] += grads[i];
        }
      });
    }
  });
}

// Calls visit(flag, index, position) for each tap of each window, unless it is in the padding.
template <class Visitor>
void for_each_tap(const View& mask, const View& indices, const Windows& windows,
                  const Visitor& visit) {
  const WindowAxis& rows = windows.rows;
  const WindowAxis& columns = windows.columns;
  parallel_for(mask.shape[0], mask.strides[0], [&](int64_t plane, int64_t end) {
    for (; plane < end; ++plane) {
      int32_t* winners = indices.as<int32_t>() + plane * indices.strides[0];
      for (int64_t tap = 0; tap < mask.shape[1]; ++tap) {
        int8_t* flags = mask.as<int8_t>() + plane * mask.strides[0] + tap * mask.strides[1];
        for (int64_t row = 0; row < rows.output; ++row) {
          const int64_t y = rows.position(row, tap / columns.taps);
          for (int64_t column = 0; column < columns.output; ++column) {
            const int64_t x = columns.position(column, tap % columns.taps);
            if (y < 0 || y >= rows.input || x < 0 || x >= columns.input) continue;
            const int64_t window = row * columns.output + column;
            visit(flags[window], winners[window], static_cast<int32_t>(y * columns.input + x));
          }
        }
      }
    }
  });
}

void run_indices_to_mask(const View& mask, const View& indices, const Windows& windows) {
  std::fill_n(mask.as<int8_t>(), mask.numel(), 0);
  for_each_tap(mask, indices, windows, [](int8_t& flag, int32_t index, int32_t position) {
    flag = index == position ? 1 : 0;
  });
}

void run_mask_to_indices(const View& indices, const View& mask, const Windows& windows) {
  std::fill_n(indices.as<int32_t>(), indices.numel(), kNoIndex);
  for_each_tap(mask, indices, windows, [](int8_t flag, int32_t& index, int32_t position) {
    if (flag != 0) index = position;
  });
}

const Provide kMaxPool(max_pool, run_max_pool);
const Provide kMaxPoolBackward(max_pool_backward, run_max_pool_backward);
const Provide kIndicesToMask(indices_to_mask, run_indices_to_mask);
const Provide kMaskToIndices(mask_to_indices, run_mask_to_indices);

}  // namespace
}  // namespace hostnpu::kernels
