// One value on the host, with its dtype.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>

#include "base/dtype.h"

namespace hostnpu {

// Its value can be read in BASE, WIDE and BF16. A scalar of another dtype exists to be refused.
class Scalar {
 public:
  Scalar() = default;
  Scalar(const void* value, DType dtype);
  explicit Scalar(double value) : Scalar(&value, DType::Double) {}
  explicit Scalar(int64_t value) : Scalar(&value, DType::Int64) {}

  DType dtype() const { return dtype_; }
  Category category() const { return category_of(dtype_); }
  const std::byte* data() const { return bytes_.data(); }

  double real() const;
  double imag() const;
  // Exact for the bool and integer categories; a floating value must be within range.
  int64_t integer() const;

  // Whether PyTorch would store the value in `dtype` and not report an overflow.
  bool fits(DType dtype) const;

 private:
  template <class T>
  T read(int index = 0) const;

  alignas(8) std::array<std::byte, 16> bytes_{};
  DType dtype_ = DType::Int64;
};

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar);

}  // namespace hostnpu
