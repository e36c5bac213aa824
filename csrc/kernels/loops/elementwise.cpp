// Runs a contiguous loop over operands of any layout and dtype. An operand that the loop cannot
// use where it lies is staged, a tile at a time, in a buffer that stays in the cache.
#include "kernels/elementwise.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "kernels/loops/convert.h"
#include "kernels/loops/packet.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/traversal.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kBufferBytes = 16384;
constexpr int64_t kStagedTile = 1024;   // All the buffers of a launch fit the first-level cache.
constexpr int64_t kDirectTile = 16384;  // Only bounds the imbalance between threads.
constexpr int64_t kShortRow = 32;       // Shorter rows are packed, so that one call serves many.

struct alignas(64) Buffer {
  std::array<std::byte, kBufferBytes> bytes;
};

Tile packed(std::byte* data, int64_t columns, int64_t size) { return {data, columns * size, size}; }

bool is_packed(const Tile& tile, int64_t rows, int64_t columns, int64_t size) {
  return tile.column_step == size && (rows == 1 || tile.row_step == columns * size);
}

// Converts tiles of one dtype to tiles of another, optionally rounding to a third on the way.
class Transfer {
 public:
  Transfer() = default;
  Transfer(DType from, DType through, DType to)
      : from_size_(size_of(from)),
        to_size_(size_of(to)),
        converts_(from != to),
        rounds_(through != from && through != to) {
    if (rounds_) {
      first_ = Converter(from, through);
      second_ = Converter(through, to);
    } else if (converts_) {
      first_ = Converter(from, to);
    }
  }

  bool changes_values() const { return converts_ || rounds_; }
  int64_t widest() const { return std::max(from_size_, to_size_); }

  // A tile that is not contiguous along its columns must fit a Buffer; so must one to be rounded.
  void operator()(const Tile& out, const Tile& in, int64_t rows, int64_t columns) const {
    if (!changes_values()) return move_tile(out, in, rows, columns, to_size_);
    const auto usable = [&](const Tile& tile, int64_t size) {
      return columns < kShortRow ? is_packed(tile, rows, columns, size) : tile.column_step == size;
    };
    Buffer gathered;
    Buffer converted;
    const bool gathers = !usable(in, from_size_);
    const bool scatters = !usable(out, to_size_);
    const Tile source = gathers ? packed(gathered.bytes.data(), columns, from_size_) : in;
    const Tile target = scatters ? packed(converted.bytes.data(), columns, to_size_) : out;
    if (gathers) move_tile(source, in, rows, columns, from_size_);
    if (is_packed(source, rows, columns, from_size_) &&
        is_packed(target, rows, columns, to_size_)) {
      convert(target.data, source.data, rows * columns);
    } else {
      for (int64_t row = 0; row < rows; ++row) {
        convert(target.data + row * target.row_step, source.data + row * source.row_step, columns);
      }
    }
    if (scatters) move_tile(out, target, rows, columns, to_size_);
  }

 private:
  void convert(std::byte* out, const std::byte* in, int64_t count) const {
    if (!rounds_) return first_(out, in, count);
    Buffer rounded;
    first_(rounded.bytes.data(), in, count);
    second_(out, rounded.bytes.data(), count);
  }

  int64_t from_size_ = 0;
  int64_t to_size_ = 0;
  bool converts_ = false;
  bool rounds_ = false;
  Converter first_;
  Converter second_;
};

int64_t staged_tile(const Traversal& traversal, int64_t widest) {
  return traversal.is_transposed() ? kBufferBytes / std::max<int64_t>(widest, 4) : kStagedTile;
}

// Whether it is one small tile with the shape of `out`, which needs no traversal.
bool is_one_run(const View& view, const View& out) {
  if (view.rank() != out.rank()) return false;
  int64_t count = 1;
  for (int axis = out.rank() - 1; axis >= 0; count *= out.shape[axis--]) {
    const int64_t size = view.shape[axis];
    if (size != out.shape[axis] || (size != 1 && view.strides[axis] != count)) return false;
  }
  return count <= kStagedTile;
}

void run_copy(const View& out, const View& source) {
  if (out.numel() == 0) return;
  if (is_one_run(source, out) && is_one_run(out, out)) {
    if (source.dtype != out.dtype) {
      return Converter(source.dtype, out.dtype)(out.data, source.data, out.numel());
    }
    std::memmove(out.data, source.data, out.numel() * size_of(out.dtype));
    return;
  }
  // A repeated value is converted once.
  if (source.dtype != out.dtype && source.numel() == 1 && out.numel() > 1) {
    alignas(16) std::array<std::byte, 16> value;
    Converter(source.dtype, out.dtype)(value.data(), source.data, 1);
    return run_copy(out, {value.data(), out.dtype, {}, {}});
  }
  Traversal traversal(std::array{&out, &source});
  const Transfer transfer(source.dtype, out.dtype, out.dtype);
  const bool dense =
      traversal.is_dense(0) && traversal.is_dense(1) && traversal.columns() >= kShortRow;
  const bool staged = traversal.is_transposed() || (transfer.changes_values() && !dense);
  traversal.cut(staged ? staged_tile(traversal, transfer.widest()) : kDirectTile);
  traversal.split(1, [&](int64_t begin, int64_t end) {
    traversal.for_each(begin, end, [&](const Tiles& tiles, int64_t rows, int64_t columns) {
      transfer(tiles[0], tiles[1], rows, columns);
    });
  });
}

using Inputs = std::array<const void*, kMaxInputs>;  // Null after the last.

// The last elements are padded to a block, so a result does not depend on its position.
void run_loop(const Loop& loop, std::byte* out, const Inputs& inputs, uint32_t repeated,
              int64_t count) {
  const int64_t whole = count & -int64_t{loop.block};
  if (whole > 0) loop.run(out, inputs.data(), whole, repeated);
  if (whole == count) return;
  const int64_t done = whole * size_of(loop.result);
  const int64_t left = count * size_of(loop.result) - done;
  Packet blocks[kMaxOperands];
  Inputs padded = inputs;
  for (int i = 0; i < kMaxInputs && inputs[i] != nullptr; ++i) {
    if ((repeated >> i & 1) != 0) continue;
    blocks[i + 1] = load_bytes(static_cast<const std::byte*>(inputs[i]) + done, left);
    padded[i] = &blocks[i + 1];
  }
  loop.run(&blocks[0], padded.data(), loop.block, repeated);
  store_bytes(out + done, blocks[0], left);
}

// False, with nothing done, unless the loop can use every operand where it lies.
bool map_one_run(const Loop& loop, const View& out, std::span<const MapInput> inputs) {
  if (out.dtype != loop.result || !is_one_run(out, out)) return false;
  Inputs starts{};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const View& view = inputs[i].view;
    if (view.dtype != loop.inputs[i] || !is_one_run(view, out)) return false;
    starts[i] = view.data;
  }
  run_loop(loop, out.data, starts, 0, out.numel());
  return true;
}

// What one launch of `map` does with each operand. Operand 0 is the output.
struct Staging {
  int count = 0;
  std::array<Transfer, kMaxOperands> transfers;
  std::array<int64_t, kMaxOperands> sizes{};  // Of the loop's types.
  uint32_t repeated = 0;                      // As Loop::run takes it.

  bool repeats(int operand) const { return (repeated << 1 >> operand & 1) != 0; }
};

// One thread's buffers.
class Mapper {
 public:
  Mapper(const Loop& loop, const Staging& staging) : loop_(loop), staging_(staging) {}

  void operator()(const Tiles& tiles, int64_t rows, int64_t columns) {
    Tiles used;
    bool all_packed = true;
    for (int i = 0; i < staging_.count; ++i) {
      if (staging_.repeats(i)) {
        const bool varies = rows > 1 && tiles[i].row_step != 0;
        used[i] = packed(buffers_[i].bytes.data(), 1, sizeof(float));
        stage(i, used[i], tiles[i], varies ? rows : 1, 1);
        if (!varies) used[i].row_step = 0;
        all_packed &= !varies;
        continue;
      }
      const int64_t size = staging_.sizes[i];
      const bool tight = is_packed(tiles[i], rows, columns, size);
      if (!staging_.transfers[i].changes_values() &&
          (columns < kShortRow ? tight : tiles[i].column_step == size)) {
        used[i] = tiles[i];
        all_packed &= tight;
      } else {
        used[i] = packed(buffers_[i].bytes.data(), columns, size);
        if (i > 0) stage(i, used[i], tiles[i], rows, columns);
      }
    }
    Inputs inputs{};
    for (int64_t row = 0; row < (all_packed ? 1 : rows); ++row) {
      for (int i = 1; i < staging_.count; ++i)
        inputs[i - 1] = used[i].data + row * used[i].row_step;
      run_loop(loop_, used[0].data + row * used[0].row_step, inputs, staging_.repeated,
               all_packed ? rows * columns : columns);
    }
    if (used[0].data != tiles[0].data) staging_.transfers[0](tiles[0], used[0], rows, columns);
  }

 private:
  struct Content {
    const std::byte* source;
    int64_t rows;
    int64_t columns;

    bool operator==(const Content&) const = default;
  };

  // A broadcast input often gives the same tile again, and is then already in its buffer.
  void stage(int operand, const Tile& buffer, const Tile& tile, int64_t rows, int64_t columns) {
    const Content content{tile.data, rows, columns};
    if (contents_[operand] == content) return;
    contents_[operand] = content;
    staging_.transfers[operand](buffer, tile, rows, columns);
  }

  const Loop& loop_;
  const Staging& staging_;
  std::array<Content, kMaxOperands> contents_{};
  std::array<Buffer, kMaxOperands>& buffers_ = on_core<std::array<Buffer, kMaxOperands>>();
};

void run_map(const Formula& formula, DType common, const View& out,
             std::span<const MapInput> inputs) {
  if (out.numel() == 0) return;
  const DType own =
      formula[static_cast<int>(common)].run != nullptr ? common : compute_type(common);
  const Loop& loop = formula[static_cast<int>(own)];
  if (loop.run == nullptr) fail(Status::OperatorInternal, "The formula has no loop for ", common);
  if (own == common && map_one_run(loop, out, inputs)) return;

  Staging staging;
  std::array<const View*, kMaxOperands> views{&out};
  staging.count = 1;
  for (const MapInput& input : inputs) views[staging.count++] = &input.view;
  Traversal traversal(std::span(views.data(), staging.count));
  const bool long_rows = traversal.columns() >= kShortRow;

  staging.transfers[0] = {loop.result, loop.result == own ? common : loop.result, out.dtype};
  staging.sizes[0] = size_of(loop.result);
  for (int i = 1; i < staging.count; ++i) {
    const MapInput& input = inputs[i - 1];
    const bool repeats =
        loop.block > 1 && ((long_rows && traversal.repeats(i)) || input.view.numel() == 1);
    const DType wanted = repeats ? DType::Float : loop.inputs[i - 1];
    const bool rounded = loop.inputs[i - 1] == own && !input.unrounded;
    staging.transfers[i] = {input.view.dtype, rounded ? common : wanted, wanted};
    staging.sizes[i] = size_of(wanted);
    if (repeats) staging.repeated |= 1U << (i - 1);
  }

  bool direct = long_rows;
  int64_t widest = 0;
  for (int i = 0; i < staging.count; ++i) {
    direct &=
        staging.repeats(i) || (traversal.is_dense(i) && !staging.transfers[i].changes_values());
    widest = std::max(widest, staging.transfers[i].widest());
  }
  traversal.cut(direct ? kDirectTile : staged_tile(traversal, widest));
  traversal.split(loop.cost, [&](int64_t begin, int64_t end) {
    Mapper mapper(loop, staging);
    traversal.for_each(begin, end, mapper);
  });
}

const Provide kMap(map, run_map);
const Provide kCopy(copy, run_copy);

}  // namespace
}  // namespace hostnpu::kernels
