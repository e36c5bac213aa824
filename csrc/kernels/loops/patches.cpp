#include "kernels/loops/patches.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "kernels/loops/packet.h"
#include "kernels/loops/parallel.h"

namespace hostnpu::kernels {
namespace {

// The output positions along an axis whose kernel position `k` falls inside the input.
struct Span {
  int64_t begin;
  int64_t end;
  int64_t shift;  // The input position that output position 0 would read.

  Span(const WindowAxis& axis, int64_t k) : shift(k * axis.dilation - axis.padding) {
    begin = std::min(shift < 0 ? ceil_div(-shift, axis.stride) : 0, axis.output);
    end = std::clamp(ceil_div(axis.input - shift, axis.stride), begin, axis.output);
  }

  bool contains(int64_t position) const { return position >= begin && position < end; }
};

// Neighbouring entries of a row: all padding, or pixels that are the last axis's stride apart.
struct Run {
  static constexpr int64_t kPadding = -1;

  int64_t column = 0;
  int64_t count = 0;
  int64_t pixel = kPadding;  // The first one's index in the images, for channel 0.
};

int64_t plane_of(const Convolution& problem) {
  return problem.axes[0].input * problem.axes[1].input * problem.axes[2].input;
}

int64_t window_of(const Convolution& problem) {
  return problem.axes[0].taps * problem.axes[1].taps * problem.axes[2].taps;
}

// Visits, in order, the runs that kernel position `k` has in `count` columns from `first`.
template <class Visitor>
void for_each_stretch(const Convolution& problem, int64_t k, int64_t first, int64_t count,
                      const Visitor& visit) {
  const auto [depth, height, width] = problem.axes;
  const Span along_depth(depth, k / width.taps / height.taps);
  const Span along_height(height, k / width.taps % height.taps);
  const Span along_width(width, k % width.taps);
  const int64_t stride = width.stride;
  const int64_t image_size = problem.images.shape[1] * plane_of(problem);

  Run run;
  const auto append = [&](int64_t length, int64_t pixel) {
    if (length == 0) return;
    const bool continues = run.pixel == Run::kPadding ? pixel == Run::kPadding
                                                      : pixel == run.pixel + run.count * stride;
    if (continues) {
      run.count += length;
      return;
    }
    if (run.count > 0) visit(run);
    run = {run.column + run.count, length, pixel};
  };

  int64_t x = first % width.output;
  int64_t y = first / width.output % height.output;
  int64_t z = first / width.output / height.output % depth.output;
  int64_t image = first / width.output / height.output / depth.output;
  for (; count > 0; x = 0) {
    const int64_t last = std::min(width.output, x + count);
    const bool inside = along_depth.contains(z) && along_height.contains(y);
    const int64_t begin = inside ? std::clamp(along_width.begin, x, last) : last;
    const int64_t end = std::clamp(along_width.end, begin, last);
    append(begin - x, Run::kPadding);
    if (begin < end) {
      const int64_t line = (z * depth.stride + along_depth.shift) * height.input +
                           y * height.stride + along_height.shift;
      append(end - begin,
             image * image_size + line * width.input + begin * stride + along_width.shift);
    }
    append(last - end, Run::kPadding);
    count -= last - x;
    if (++y < height.output) continue;
    y = 0;
    if (++z < depth.output) continue;
    z = 0;
    ++image;
  }
  visit(run);
}

// Calls visit(entries, pixel, count) for each run of each row of the block. The rows of one kernel
// position have the same runs, a channel apart.
template <class T, class Visitor>
void for_each_stretch(const Convolution& problem, const Matrix& block, int64_t row, int64_t column,
                      const Visitor& visit) {
  const int64_t window = window_of(problem);
  const int64_t plane = plane_of(problem);
  const int64_t rows = block.rows;
  const int64_t row_stride = block.row_stride;
  for (int64_t first = 0; first < std::min(window, rows); ++first) {
    const int64_t channel = (row + first) / window;
    for_each_stretch(problem, (row + first) % window, column, block.columns, [&](Run run) {
      T* entries = reinterpret_cast<T*>(block.data) + run.column;
      const int64_t step = run.pixel == Run::kPadding ? 0 : plane;
      int64_t pixel = run.pixel + channel * step;
      for (int64_t r = first; r < rows; r += window, pixel += step) {
        visit(entries + r * row_stride, pixel, run.count);
      }
    });
  }
}

// Passes the common strides as constants, so that the loop over a run vectorises.
template <class Body>
void with_stride(int64_t stride, const Body& body) {
  if (stride == 1) return body(std::integral_constant<int64_t, 1>{});
  if (stride == 2) return body(std::integral_constant<int64_t, 2>{});
  body(stride);
}

// Runs are short, so they are written in whole chunks. The next run overwrites the excess.
template <class T>
void gather(const Convolution& problem, const Matrix& block, int64_t row, int64_t column) {
  constexpr int64_t kChunk = kPatchSlack;
  const T* images = problem.images.as<T>();
  const int64_t size = problem.images.numel();
  with_stride(problem.axes[2].stride, [&](auto stride) {
    for_each_stretch<T>(problem, block, row, column, [=](T* entries, int64_t pixel, int64_t count) {
      if (pixel == Run::kPadding) {
        std::memset(entries, 0, kChunk * sizeof(T));
        if (count > kChunk) std::fill_n(entries, count, T{0});
        return;
      }
      const T* pixels = images + pixel;
      if (stride > 2 || pixel + (count + kChunk) * stride > size) {
        for (int64_t i = 0; i < count; ++i) entries[i] = pixels[i * stride];
        return;
      }
      for (int64_t done = 0; done < count; done += kChunk) {
#pragma omp simd simdlen(kChunk)
        for (int64_t i = 0; i < kChunk; ++i) entries[done + i] = pixels[(done + i) * stride];
      }
    });
  });
}

void add_run(float* pixels, const float* entries, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(pixels + i, load(pixels + i) + load(entries + i));
  if (const int64_t left = count - i; left > 0) {
    store_part(pixels + i, load_part(pixels + i, left) + load_part(entries + i, left), left);
  }
}

}  // namespace

void gather_patches(const Convolution& problem, const Matrix& block, int64_t row, int64_t column) {
  (size_of(block.dtype) == 2 ? gather<uint16_t> : gather<uint32_t>)(problem, block, row, column);
}

void scatter_patches(const Convolution& problem, const Matrix& block, int64_t row, int64_t column) {
  float* images = problem.images.as<float>();
  const int64_t stride = problem.axes[2].stride;
  for_each_stretch<float>(problem, block, row, column,
                          [=](const float* entries, int64_t pixel, int64_t count) {
                            if (pixel == Run::kPadding) return;
                            if (stride == 1) return add_run(images + pixel, entries, count);
                            for (int64_t i = 0; i < count; ++i)
                              images[pixel + i * stride] += entries[i];
                          });
}

}  // namespace hostnpu::kernels
