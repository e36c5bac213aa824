// Reaches the elements of an operand in a floating dtype, whatever its rank and strides.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "base/float16.h"
#include "runtime/operand.h"

namespace hostnpu::runtime {

// A floating type as bits. The largest finite value is the one before infinity.
template <class Unsigned, Unsigned kInfinite, auto kToFloat>
struct FloatFormat {
  using Bits = Unsigned;
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);

  // A client's operand may start at any byte.
  struct [[gnu::packed]] Element {
    Bits bits;
  };

  static double value(Bits bits) { return kToFloat(bits); }
  static bool is_finite(Bits bits) { return (bits & kInfinite) != kInfinite; }
  static Bits saturated(Bits bits) {
    if (is_finite(bits)) return bits;
    return static_cast<Bits>((bits & ~kSign) == kInfinite ? bits - 1 : 0);
  }
};

namespace detail {

constexpr float float_of(uint32_t bits) { return std::bit_cast<float>(bits); }

template <class Element, class Visit>
void for_each_run(Element* first, std::span<const int64_t> shape, std::span<const int64_t> strides,
                  const Visit& visit) {
  if (shape.empty()) return visit(first, 1, 1);
  size_t outer = shape.size() - 1;
  int64_t count = shape[outer];
  while (outer > 0 && strides[outer - 1] == count * strides.back()) count *= shape[--outer];
  if (outer == 0) return visit(first, count, strides.back());
  for (int64_t index = 0; index < shape[0]; ++index) {
    for_each_run(first + index * strides[0], shape.subspan(1), strides.subspan(1), visit);
  }
}

}  // namespace detail

// Calls `visit(format, first, count, step)` on runs of elements, in row-major order. Does nothing
// unless the dtype is one of those that a card's vector unit computes in.
template <class Visit>
void for_each_float_run(const Operand& operand, std::byte* host, const Visit& visit) {
  const auto run = [&]<class Format>(Format format) {
    using Element = typename Format::Element;
    detail::for_each_run(
        reinterpret_cast<Element*>(host), operand.shape, operand.strides,
        [&](Element* first, int64_t count, int64_t step) { visit(format, first, count, step); });
  };
  if (operand.bytes == 0) return;
  if (operand.dtype == DType::Float) run(FloatFormat<uint32_t, 0x7F800000, detail::float_of>());
  if (operand.dtype == DType::Float16) run(FloatFormat<uint16_t, 0x7C00, float16_to_float>());
  if (operand.dtype == DType::BFloat16) run(FloatFormat<uint16_t, 0x7F80, bfloat16_to_float>());
}

}  // namespace hostnpu::runtime
