// Shapes and strides of the tensors that operators compute on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <span>

namespace hostnpu {

inline constexpr int kMaxRank = 8;

// Up to kMaxRank numbers, one per axis, held inline. Growing past that is an Error.
class Dims {
 public:
  constexpr Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }
  static Dims filled(int size, int64_t value) {
    Dims dims;
    for (int axis = 0; axis < size; ++axis) dims.push_back(value);
    return dims;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](int axis) { return values_[axis]; }
  int64_t operator[](int axis) const { return values_[axis]; }
  int64_t back() const { return values_[size_ - 1]; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }

  void push_back(int64_t value) {
    if (size_ == kMaxRank) overflow();
    values_[size_++] = value;
  }
  void insert(int axis, int64_t value) {
    push_back(value);
    std::rotate(&values_[axis], &values_[size_ - 1], values_.data() + size_);
  }
  void erase(int axis) {
    std::copy(values_.data() + axis + 1, values_.data() + size_, &values_[axis]);
    --size_;
  }

  // The axes in [first, last).
  Dims slice(int first, int last) const { return Dims(std::span(begin() + first, begin() + last)); }

  int64_t product() const {
    int64_t result = 1;
    for (const int64_t value : *this) result *= value;
    return result;
  }

  bool operator==(const Dims& other) const {
    if (size_ != other.size_) return false;
    for (int axis = 0; axis < size_; ++axis) {
      if (values_[axis] != other.values_[axis]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void overflow();

  std::array<int64_t, kMaxRank> values_{};
  int size_ = 0;
};

std::ostream& operator<<(std::ostream& stream, const Dims& dims);

Dims contiguous_strides(const Dims& shape);

// Row-major with no gaps. The strides of axes of size 1, and of empty shapes, do not matter.
bool is_contiguous(const Dims& shape, const Dims& strides);

// NumPy's rule.
std::optional<Dims> broadcast(const Dims& a, const Dims& b);

}  // namespace hostnpu
