#include "kernels/cast.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "kernels/loops/convert.h"
#include "kernels/loops/traversal.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kBlockPairs = 1024;
using Codes = std::array<uint8_t, 2 * kBlockPairs>;  // One to a byte.

void set_nibble(uint8_t* bytes, int64_t index, uint8_t code) {
  const int shift = index % 2 == 0 ? 0 : 4;
  bytes[index / 2] = (bytes[index / 2] & ~(0xF << shift)) | (code & 0xF) << shift;
}

// Where the element with this row-major index lies, in elements from the first.
int64_t position_of(const View& view, int64_t index) {
  int64_t position = 0;
  for (int axis = view.rank() - 1; axis >= 0; index /= view.shape[axis--]) {
    position += index % view.shape[axis] * view.strides[axis];
  }
  return position;
}

// Calls whole(element, pairs) on blocks of the elements that fill bytes, which threads can share
// out, and single(element) on the one at either end that does not.
template <class Whole, class Single>
void split_at_bytes(const Nibbles& nibbles, const Whole& whole, const Single& single) {
  const int64_t count = nibbles.view.numel();
  if (count == 0) return;
  const int64_t lead = nibbles.starts_high ? 1 : 0;
  if (lead == 1) single(0);
  parallel_for((count - lead) / 2, 2, [&](int64_t begin, int64_t end) {
    for (int64_t pair = begin; pair < end; pair += kBlockPairs) {
      whole(lead + 2 * pair, std::min(kBlockPairs, end - pair));
    }
  });
  if ((count - lead) % 2 == 1) single(count - 1);
}

void run_pack(const Nibbles& out, const View& source) {
  const DType dtype = out.view.dtype;
  const Converter encode(source.dtype, dtype == DType::Int4 ? DType::Int8 : dtype);
  const int64_t size = size_of(source.dtype);
  const int64_t lead = out.starts_high ? 1 : 0;
  auto* bytes = out.view.as<uint8_t>();
  const auto single = [&](int64_t element) {
    uint8_t code = 0;
    encode(&code, source.data + element * size, 1);
    set_nibble(bytes, lead + position_of(out.view, element), code);
  };
  const auto whole = [&](int64_t element, int64_t pairs) {
    alignas(64) Codes codes;
    encode(codes.data(), source.data + element * size, 2 * pairs);
    uint8_t* packed = bytes + (lead + element) / 2;
    for (int64_t i = 0; i < pairs; ++i) packed[i] = (codes[2 * i] & 0xF) | codes[2 * i + 1] << 4;
  };
  if (is_contiguous(out.view.shape, out.view.strides)) return split_at_bytes(out, whole, single);
  for (int64_t element = 0, count = source.numel(); element < count; ++element) single(element);
}

void run_unpack(const View& out, const Nibbles& source) {
  const Converter decode(source.view.dtype, out.dtype);
  const int64_t size = size_of(out.dtype);
  const int64_t lead = source.starts_high ? 1 : 0;
  const auto* bytes = source.view.as<const uint8_t>();
  const auto single = [&](int64_t element) {
    const uint8_t code = bytes[(lead + element) / 2] >> (lead + element) % 2 * 4 & 0xF;
    decode(out.data + element * size, &code, 1);
  };
  const auto whole = [&](int64_t element, int64_t pairs) {
    alignas(64) Codes codes;
    const uint8_t* packed = bytes + (lead + element) / 2;
    for (int64_t i = 0; i < pairs; ++i) {
      codes[2 * i] = packed[i] & 0xF;
      codes[2 * i + 1] = packed[i] >> 4;
    }
    decode(out.data + element * size, codes.data(), 2 * pairs);
  };
  split_at_bytes(source, whole, single);
}

template <class T>
[[gnu::always_inline]] inline bool row_leaves(const T* row, int64_t count, int64_t step,
                                              double lowest, double highest) {
  T least = 0;  // Every exact range holds 0. NaN moves neither.
  T most = 0;
#pragma omp simd reduction(min : least) reduction(max : most)
  for (int64_t i = 0; i < count; ++i) {
    const T value = row[i * step] == row[i * step] ? row[i * step] : 0;
    least = value < least ? value : least;
    most = value > most ? value : most;
  }
  return static_cast<double>(least) < lowest || static_cast<double>(most) > highest;
}

template <class T>
bool any_element_outside(const View& view, double lowest, double highest) {
  constexpr int64_t kTile = 16384;
  std::atomic<bool> found = false;
  Traversal traversal(std::array{&view});
  traversal.cut(kTile);
  traversal.split(1, [&](int64_t begin, int64_t end) {
    traversal.for_each(begin, end, [&](const Tiles& tiles, int64_t rows, int64_t columns) {
      const Tile& tile = tiles[0];
      const int64_t step = tile.column_step / static_cast<int64_t>(sizeof(T));
      for (int64_t row = 0; row < rows && !found.load(std::memory_order_relaxed); ++row) {
        const auto* values = reinterpret_cast<const T*>(tile.data + row * tile.row_step);
        // A constant step lets the usual case vectorise.
        if (step == 1 ? row_leaves(values, columns, 1, lowest, highest)
                      : row_leaves(values, columns, step, lowest, highest)) {
          found = true;
        }
      }
    });
  });
  return found;
}

bool run_any_outside(const View& view, double lowest, double highest) {
  if (view.numel() == 0) return false;
  switch (view.dtype) {
    case DType::Int32:
      return any_element_outside<int32_t>(view, lowest, highest);
    case DType::Int64:
      return any_element_outside<int64_t>(view, lowest, highest);
    case DType::Float:
    case DType::Complex64:
      return any_element_outside<float>(view, lowest, highest);
    default:
      return any_element_outside<double>(view, lowest, highest);
  }
}

const Provide kPack(pack_nibbles, run_pack);
const Provide kUnpack(unpack_nibbles, run_unpack);
const Provide kAnyOutside(any_outside, run_any_outside);

}  // namespace
}  // namespace hostnpu::kernels
