// The C++ types that stand for dtypes in loops.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "base/dtype.h"

namespace hostnpu::kernels {

// Not std::complex, whose product has a slow path for infinities that PyTorch and the chip lack.
template <class T>
struct Complex {
  T real;
  T imag;

  friend bool operator==(Complex a, Complex b) { return (a.real == b.real) & (a.imag == b.imag); }
  friend Complex operator-(Complex a) { return {-a.real, -a.imag}; }
  friend Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
  friend Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imag - b.imag}; }
  friend Complex operator*(Complex a, Complex b) {
    // GCC fuses alternating subtractions and additions of products even when told not to, which
    // changes the rounding. Flipping the sign bit leaves it only additions.
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    const T negated = std::bit_cast<T>(std::bit_cast<Bits>(b.imag) ^ std::bit_cast<Bits>(-T{0}));
    return {a.real * b.real + a.imag * negated, a.real * b.imag + a.imag * b.real};
  }
};

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<Complex<T>> = true;

template <class T>
inline constexpr DType kDTypeOf = DType::Undefined;
// clang-format off
template <> inline constexpr DType kDTypeOf<bool> = DType::Bool;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::Int8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::Int16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::Int32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::Int64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::UInt8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::UInt16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::UInt32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::UInt64;
template <> inline constexpr DType kDTypeOf<float> = DType::Float;
template <> inline constexpr DType kDTypeOf<double> = DType::Double;
template <> inline constexpr DType kDTypeOf<Complex<float>> = DType::Complex64;
template <> inline constexpr DType kDTypeOf<Complex<double>> = DType::Complex128;
// clang-format on

// A bool in memory is any byte, which C++'s bool does not allow.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class... T>
struct Types {
  // Calls visit.template operator()<T>() for each type.
  template <class Visitor>
  static constexpr void for_each(const Visitor& visit) {
    (visit.template operator()<T>(), ...);
  }

  template <class... U>
  constexpr Types<T..., U...> operator|(Types<U...> /*other*/) const {
    return {};
  }
};

// The compute types behind the named dtype sets.
namespace types {
inline constexpr Types<bool> kBool;
inline constexpr Types<int8_t, uint8_t, int16_t, int32_t, int64_t> kIntegers;
inline constexpr Types<uint16_t, uint32_t, uint64_t> kWide;
inline constexpr Types<float> kFloats;
inline constexpr Types<double> kDouble;
inline constexpr Types<Complex<float>, Complex<double>> kComplex;
inline constexpr auto kReal = kIntegers | kFloats | kDouble;
inline constexpr auto kNumbers = kReal | kComplex;
inline constexpr auto kBase = kBool | kNumbers;
}  // namespace types

}  // namespace hostnpu::kernels
