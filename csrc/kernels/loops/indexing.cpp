#include "kernels/indexing.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "kernels/loops/convert.h"
#include "kernels/loops/traversal.h"
#include "kernels/loops/types.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kTile = 4096;

// Calls visit(tiles, rows, columns) over the operands, in parallel.
template <size_t kCount, class Visitor>
void traverse(const std::array<const View*, kCount>& operands, int64_t cost, const Visitor& visit) {
  if (operands[0]->numel() == 0) return;
  Traversal traversal(operands);
  traversal.cut(kTile);
  traversal.split(cost, [&](int64_t begin, int64_t end) { traversal.for_each(begin, end, visit); });
}

template <class Visitor>
void visit_index_type(const View& indices, const Visitor& visit) {
  indices.dtype == DType::Int32 ? visit(int32_t{}) : visit(int64_t{});
}

// Where an index leads, in elements. One that is out of range leads to the last element.
int64_t offset_of(int64_t index, const IndexedAxis& axis) {
  const auto position = static_cast<uint64_t>(index < 0 ? index + axis.size : index);
  return static_cast<int64_t>(std::min<uint64_t>(position, axis.size - 1)) * axis.stride;
}

struct Extremes {
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
};

template <class Index>
Extremes extremes_of(Tile tile, int64_t rows, int64_t columns) {
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  for (int64_t row = 0; row < rows; ++row) {
    const Index* indices = &at<Index>(tile, row, 0);
    const auto scan = [&](int64_t step) {
      for (int64_t column = 0; column < columns; ++column) {
        least = std::min<int64_t>(least, indices[column * step]);
        most = std::max<int64_t>(most, indices[column * step]);
      }
    };
    // A constant step lets the compiler use vectors.
    tile.column_step == sizeof(Index) ? scan(1) : scan(tile.column_step / int64_t{sizeof(Index)});
  }
  return {least, most};
}

// Names the index that is furthest out, which is the same for any thread count.
void run_check_indices(const View& indices, const IndexedAxis& axis) {
  const int64_t lowest = axis.wraps ? -axis.size : 0;
  std::atomic<int64_t> least = lowest;
  std::atomic<int64_t> most = axis.size - 1;
  traverse(std::array{&indices}, 1, [&](const Tiles& tiles, int64_t rows, int64_t columns) {
    Extremes found;
    visit_index_type(
        indices, [&]<class Index>(Index) { found = extremes_of<Index>(tiles[0], rows, columns); });
    for (int64_t seen = least; found.least < seen;) least.compare_exchange_weak(seen, found.least);
    for (int64_t seen = most; found.most > seen;) most.compare_exchange_weak(seen, found.most);
  });
  if (least == lowest && most < axis.size) return;
  fail(Status::KernelFault, "index ", most >= axis.size ? most.load() : least.load(),
       " is out of bounds for dimension ", axis.number, " with size ", axis.size, '.');
}

template <class T, class Index>
void gather_row(T* out, const T* source, const Index* indices, int64_t count, int64_t size) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) out[i] = source[std::min<uint64_t>(indices[i], size - 1)];
}

// By value, since a store through a byte pointer could otherwise change the steps.
template <class T, class Index>
void take_tile(Tile out, Tile source, Tile indices, IndexedAxis axis, int64_t rows,
               int64_t columns) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kShortRow = 8;
  const bool whole_rows = indices.column_step == 0 && out.column_step == kSize &&
                          source.column_step == kSize && columns >= kShortRow;
  const bool within_rows = indices.column_step == sizeof(Index) && out.column_step == kSize &&
                           source.column_step == 0 && axis.stride == 1 && !axis.wraps;
  for (int64_t row = 0; row < rows; ++row) {
    const auto from = [&](int64_t column) {
      return &at<T>(source, row, column) + offset_of(at<Index>(indices, row, column), axis);
    };
    if (whole_rows) {
      std::memmove(&at<T>(out, row, 0), from(0), columns * kSize);
    } else if (within_rows) {
      gather_row(&at<T>(out, row, 0), &at<T>(source, row, 0), &at<Index>(indices, row, 0), columns,
                 axis.size);
    } else {
      for (int64_t column = 0; column < columns; ++column) at<T>(out, row, column) = *from(column);
    }
  }
}

template <class Index>
auto take_tile_for(int64_t size) {
  switch (size) {
    case 1:
      return take_tile<uint8_t, Index>;
    case 2:
      return take_tile<uint16_t, Index>;
    case 4:
      return take_tile<uint32_t, Index>;
    case 8:
      return take_tile<uint64_t, Index>;
    default:
      return take_tile<std::array<uint64_t, 2>, Index>;
  }
}

void run_take(const View& out, const View& source, const View& indices, const IndexedAxis& axis) {
  const int64_t size = size_of(out.dtype);
  const auto loop =
      indices.dtype == DType::Int32 ? take_tile_for<int32_t>(size) : take_tile_for<int64_t>(size);
  traverse(std::array{&out, &source, &indices}, 2,
           [&](const Tiles& tiles, int64_t rows, int64_t columns) {
             loop(tiles[0], tiles[1], tiles[2], axis, rows, columns);
           });
}

void run_add_offsets(const View& offsets, const View& indices, const IndexedAxis& axis) {
  visit_index_type(indices, [&]<class Index>(Index) {
    traverse(std::array{&offsets, &indices}, 2, [=](Tiles tiles, int64_t rows, int64_t columns) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
          at<int64_t>(tiles[0], row, column) += offset_of(at<Index>(tiles[1], row, column), axis);
        }
      }
    });
  });
}

// Chains the rows that go to each output row, so that each is summed by one thread, in one order,
// and rounded once.
template <class T>
void sum_rows(const RowSums& job) {
  constexpr int64_t kBlock = 1024;
  const int64_t targets = job.out.shape[0];
  const int64_t width = job.out.shape[1];
  const int64_t count = job.indices.numel();
  const int64_t size = size_of(job.out.dtype);

  // A chain ends at `count`.
  auto* const first = job.links.as<int64_t>();
  int64_t* const next = first + targets;
  std::fill_n(first, targets, count);
  for (int64_t i = count - 1; i >= 0; --i) {
    const int64_t target = std::clamp<int64_t>(job.indices.as<int64_t>()[i], 0, targets - 1);
    if (target != job.skipped_row) next[i] = std::exchange(first[target], i);
  }

  const Converter widen(job.rows.dtype, kDTypeOf<T>);
  const Converter narrow(kDTypeOf<T>, job.out.dtype);
  const auto sum_block = [&](int64_t target, int64_t column, int64_t length) {
    std::array<T, kBlock> sum;
    std::array<T, kBlock> widened;
    std::fill_n(sum.data(), length, T{0});
    int64_t terms = 0;
    for (int64_t i = first[target], last = -1; last < i && i < count; last = i, i = next[i]) {
      const std::byte* row = job.rows.data + (i * width + column) * size;
      const bool direct = job.rows.dtype == kDTypeOf<T>;
      if (!direct) widen(widened.data(), row, length);
      const T* term = direct ? reinterpret_cast<const T*>(row) : widened.data();
      for (int64_t j = 0; j < length; ++j) sum[j] += term[j];
      ++terms;
    }
    if (job.averages) {
      for (int64_t j = 0; j < length; ++j) sum[j] /= static_cast<T>(terms);
    }
    narrow(job.out.data + (target * width + column) * size, sum.data(), length);
  };
  parallel_for(targets, width * (1 + count / targets), [&](int64_t begin, int64_t end) {
    for (int64_t target = begin; target < end; ++target) {
      const int64_t unused = target;
      while (target < end && first[target] == count) ++target;
      std::memset(job.out.data + unused * width * size, 0, (target - unused) * width * size);
      for (int64_t column = 0; target < end && column < width; column += kBlock) {
        sum_block(target, column, std::min(kBlock, width - column));
      }
    }
  });
}

void run_sum_rows_by_index(const RowSums& job) {
  if (job.out.numel() == 0) return;
  job.out.dtype == DType::Double ? sum_rows<double>(job) : sum_rows<float>(job);
}

const Provide kCheckIndices(check_indices, run_check_indices);
const Provide kTake(take, run_take);
const Provide kAddOffsets(add_offsets, run_add_offsets);
const Provide kSumRowsByIndex(sum_rows_by_index, run_sum_rows_by_index);

}  // namespace
}  // namespace hostnpu::kernels
