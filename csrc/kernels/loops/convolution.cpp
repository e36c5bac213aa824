#include "kernels/convolution.h"

#include <algorithm>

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

// Calls visit(entries, pixels, count) for each line of each row of the matrix: `count` entries
// stand for pixels that are the last axis's stride apart. The entries that stand for padding are
// passed over. A channel belongs to one thread, which makes adding to its pixels safe.
template <class T, class PrepareRow, class Visitor>
void for_each_run(const Patches& patches, const PrepareRow& prepare_row, const Visitor& visit) {
  const WindowAxis depth = patches.axes[0];
  const WindowAxis height = patches.axes[1];
  const WindowAxis width = patches.axes[2];
  const int64_t channels = patches.images.shape[1];
  const int64_t window = depth.kernel * height.kernel * width.kernel;
  const int64_t columns = patches.lines * width.output;
  const int64_t plane = depth.input * height.input * width.input;
  parallel_for(channels, window * columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * window; row < end * window; ++row) {
      const int64_t k = row % window;
      const Span along_depth(depth, k / width.kernel / height.kernel);
      const Span along_height(height, k / width.kernel % height.kernel);
      const Span along_width(width, k % width.kernel);
      T* entries = patches.matrix.as<T>() + row * columns;
      prepare_row(entries, columns);
      if (along_width.begin == along_width.end) continue;
      int64_t y = patches.first_line % height.output;
      int64_t z = patches.first_line / height.output % depth.output;
      int64_t image = patches.first_line / height.output / depth.output;
      for (int64_t line = 0; line < patches.lines; ++line, entries += width.output) {
        if (along_depth.contains(z) && along_height.contains(y)) {
          const int64_t pixel = ((z * depth.stride + along_depth.shift) * height.input +
                                 y * height.stride + along_height.shift) *
                                    width.input +
                                along_width.begin * width.stride + along_width.shift;
          visit(entries + along_width.begin,
                patches.images.as<T>() + (image * channels + row / window) * plane + pixel,
                along_width.end - along_width.begin);
        }
        if (++y < height.output) continue;
        y = 0;
        if (++z < depth.output) continue;
        z = 0;
        ++image;
      }
    }
  });
}

// Passes the common strides as constants, so that the loop over a run vectorises.
template <class Body>
void with_stride(int64_t stride, const Body& body) {
  if (stride == 1) return body(std::integral_constant<int64_t, 1>{});
  if (stride == 2) return body(std::integral_constant<int64_t, 2>{});
  body(stride);
}

template <class T>
void gather(const Patches& patches) {
  with_stride(patches.axes[2].stride, [&](auto stride) {
    for_each_run<T>(
        patches, [](T* row, int64_t count) { std::fill_n(row, count, T{0}); },
        [=](T* entries, const T* pixels, int64_t count) {
#pragma omp simd
          for (int64_t i = 0; i < count; ++i) entries[i] = pixels[i * stride];
        });
  });
}

void run_gather(const Patches& patches) {
  (size_of(patches.images.dtype) == 2 ? gather<uint16_t> : gather<uint32_t>)(patches);
}

void run_scatter(const Patches& patches) {
  with_stride(patches.axes[2].stride, [&](auto stride) {
    for_each_run<float>(
        patches, [](float* /*row*/, int64_t /*count*/) {},
        [=](const float* entries, float* pixels, int64_t count) {
#pragma omp simd
          for (int64_t i = 0; i < count; ++i) pixels[i * stride] += entries[i];
        });
  });
}

const Provide kGather(gather_patches, run_gather);
const Provide kScatter(scatter_patches, run_scatter);

}  // namespace
}  // namespace hostnpu::kernels
