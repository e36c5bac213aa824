// Reading and writing runs of a tensor's elements in the compute type T. A dense run that has that
// type already is used where it is; any other passes through a buffer.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/loops/convert.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/tile.h"
#include "kernels/loops/types.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// The most elements in one run.
inline constexpr int64_t kMaxRun = 4096;

// Offsets and strides count elements of the view. Each thread needs a reader of its own.
template <class T>
class RunReader {
 public:
  explicit RunReader(const View& view)
      : data_(view.data),
        size_(size_of(view.dtype)),
        converts_(view.dtype != kDTypeOf<T>),
        convert_(view.dtype, kDTypeOf<T>) {}

  // Valid until the next call. Asking for the same run again costs nothing, so several passes over
  // a row that fits in one run convert it once.
  const Stored<T>* operator()(int64_t offset, int64_t count, int64_t stride = 1) {
    if (stride == 1 && !converts_) return reinterpret_cast<const Stored<T>*>(data_) + offset;
    if (offset != offset_ || count != count_ || stride != stride_) {
      offset_ = offset;
      count_ = count;
      stride_ = stride;
      if (stride == 1) {
        convert_(buffer_.data(), data_ + offset * size_, count);
      } else {
        gather();
      }
    }
    return buffer_.data();
  }

 private:
  [[gnu::noinline]] void gather() {
    const Borrowed<std::array<std::byte, kMaxRun * sizeof(double)>> packed;
    std::byte* target = converts_ ? packed.data() : reinterpret_cast<std::byte*>(buffer_.data());
    move_tile({target, 0, size_}, {data_ + offset_ * size_, 0, stride_ * size_}, 1, count_, size_);
    if (converts_) convert_(buffer_.data(), packed.data(), count_);
  }

  std::byte* data_;
  int64_t size_;
  bool converts_;
  Converter convert_;
  int64_t offset_ = 0;
  int64_t count_ = 0;
  int64_t stride_ = 0;
  Borrowed<std::array<Stored<T>, kMaxRun>> buffer_;
};

template <class T>
class RunWriter {
 public:
  explicit RunWriter(const View& view)
      : data_(view.data),
        size_(size_of(view.dtype)),
        converts_(view.dtype != kDTypeOf<T>),
        convert_(kDTypeOf<T>, view.dtype) {}

  // Whether what was put in the dense runs of a row this long is still there in a second pass.
  bool keeps(int64_t length) const { return !converts_ || length <= kMaxRun; }

  // Where to put the run's values, before committing them.
  Stored<T>* open(int64_t offset, int64_t stride = 1) {
    return stride == 1 && !converts_ ? reinterpret_cast<Stored<T>*>(data_) + offset
                                     : buffer_.data();
  }

  void commit(int64_t offset, int64_t count, int64_t stride = 1) {
    if (stride != 1) return scatter(offset, count, stride);
    if (converts_) convert_(data_ + offset * size_, buffer_.data(), count);
  }

  void put(int64_t offset, Stored<T> value) { convert_(data_ + offset * size_, &value, 1); }

 private:
  [[gnu::noinline]] void scatter(int64_t offset, int64_t count, int64_t stride) {
    const Borrowed<std::array<std::byte, kMaxRun * sizeof(double)>> packed;
    convert_(packed.data(), buffer_.data(), count);
    move_tile({data_ + offset * size_, 0, stride * size_}, {packed.data(), 0, size_}, 1, count,
              size_);
  }

  std::byte* data_;
  int64_t size_;
  bool converts_;
  Converter convert_;
  Borrowed<std::array<Stored<T>, kMaxRun>> buffer_;
};

// Calls visit(start, count) on the runs that make up a row.
template <class Visitor>
[[gnu::always_inline]] inline void for_each_run(int64_t length, const Visitor& visit) {
  for (int64_t start = 0; start < length; start += kMaxRun) {
    visit(start, std::min(kMaxRun, length - start));
  }
}

}  // namespace hostnpu::kernels
