#include "kernels/loops/convert.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "kernels/loops/codec.h"
#include "kernels/loops/types.h"

namespace hostnpu::kernels {
namespace {

// Toward zero, with NaN as 0. Only values in range reach the cast, which is undefined for others.
template <class To, class From>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr From kLowest = Limits::min();
  constexpr From kPastLargest = From{2} * static_cast<From>((Limits::max() >> 1) + 1);
  const From number = value == value ? value : 0;
  const From above_lowest = number > kLowest ? number : kLowest;
  const auto truncated = static_cast<To>(above_lowest < kPastLargest ? above_lowest : 0);
  return number >= kPastLargest ? Limits::max() : truncated;
}

template <class To, class From>
To cast(From value) {
  if constexpr (kIsComplex<From> && kIsComplex<To>) {
    using Part = decltype(To::real);
    return {cast<Part>(value.real), cast<Part>(value.imag)};
  } else if constexpr (kIsComplex<From> && std::is_same_v<To, bool>) {
    return (value.real != 0) | (value.imag != 0);
  } else if constexpr (kIsComplex<From>) {
    return cast<To>(value.real);
  } else if constexpr (kIsComplex<To>) {
    return {cast<decltype(To::real)>(value), 0};
  } else if constexpr (!std::is_floating_point_v<From> || !std::is_integral_v<To> ||
                       std::is_same_v<To, bool>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, uint64_t>) {
    return value >= 0 ? saturate<uint64_t>(value) : static_cast<To>(saturate<int64_t>(value));
  } else if constexpr (std::is_same_v<To, int64_t> || std::is_same_v<To, uint32_t>) {
    return static_cast<To>(saturate<int64_t>(value));
  } else {
    return static_cast<To>(saturate<int32_t>(value));
  }
}

template <class To, class From>
void convert(void* out, const void* in, int64_t count) {
  auto* results = static_cast<Stored<To>*>(out);
  const auto* values = static_cast<const Stored<From>*>(in);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) results[i] = cast<To, From>(values[i]);
}

#ifndef __AVX512DQ__
// Only the conversion to 32 bits has a vector instruction, and most blocks need no more.
template <>
void convert<int64_t, float>(void* out, const void* in, int64_t count) {
  constexpr int64_t kBlock = 256;
  auto* results = static_cast<int64_t*>(out);
  const auto* values = static_cast<const float*>(in);
  for (; count > 0; count -= kBlock, results += kBlock, values += kBlock) {
    const int64_t size = std::min(count, kBlock);
    int small = 0;
    for (int64_t i = 0; i < size; ++i) small += std::abs(values[i]) < 0x1p31F ? 1 : 0;
    if (small == size) {
      for (int64_t i = 0; i < size; ++i) results[i] = static_cast<int32_t>(values[i]);
    } else {
      for (int64_t i = 0; i < size; ++i) results[i] = cast<int64_t>(values[i]);
    }
  }
}
#endif

template <int kSize>
void copy_bits(void* out, const void* in, int64_t count) {
  std::memmove(out, in, count * kSize);
}

Convert bit_copy(int64_t size) {
  return size == 1   ? copy_bits<1>
         : size == 2 ? copy_bits<2>
         : size == 4 ? copy_bits<4>
         : size == 8 ? copy_bits<8>
                     : copy_bits<16>;
}

// The integer type of the same width that shares its loop: only the low bits are kept either way.
template <class To, class From>
constexpr auto shared_target() {
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    return std::make_unsigned_t<To>{};
  } else {
    return To{};
  }
}

Convert direct(DType from, DType to) {
  static constexpr auto kTable = [] {
    std::array<std::array<Convert, 18>, 18> table{};
    using All = decltype(types::kBase | types::kWide);
    All::for_each([&]<class From>() {
      All::for_each([&]<class To>() {
        if constexpr (!std::is_same_v<From, To>) {
          table[static_cast<int>(kDTypeOf<From>)][static_cast<int>(kDTypeOf<To>)] =
              convert<decltype(shared_target<To, From>()), From>;
        }
      });
    });
    return table;
  }();
  constexpr DTypeSet kArithmetic = (dtypes::kBase | dtypes::kWide) - dtypes::kFloat16;
  if (!kArithmetic.contains(from) || !kArithmetic.contains(to)) return nullptr;
  return kTable[static_cast<int>(from)][static_cast<int>(to)];
}

// Narrows so that a second rounding, to a code, gives what one direct rounding would: an inexact
// result is the neighbour with an odd last bit, which is never a midpoint of a narrower type.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const bool too_large = std::abs(static_cast<double>(nearest)) > std::abs(value);
  const uint32_t toward_zero = std::bit_cast<uint32_t>(nearest) - (too_large ? 1 : 0);
  return std::bit_cast<float>(toward_zero | (nearest != value ? 1 : 0));
}

// Takes every kStep-th double, and makes kParts floats of each element.
template <int kStep, int kParts>
void narrow_to_odd(void* out, const void* in, int64_t count) {
  auto* results = static_cast<float*>(out);
  const auto* values = static_cast<const double*>(in);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    results[i * kParts] = round_to_odd(values[i * kStep]);
    if constexpr (kParts == 2)
      results[2 * i + 1] = kStep == 2 ? round_to_odd(values[2 * i + 1]) : 0;
  }
}

// The pass that leads to a codec's wide type. As in PyTorch, a double is rounded only once.
Convert before_encoding(DType from, DType wide) {
  const bool complex = wide == DType::Complex64;
  if (from == DType::Double) return complex ? narrow_to_odd<1, 2> : narrow_to_odd<1, 1>;
  if (from == DType::Complex128) return complex ? narrow_to_odd<2, 2> : narrow_to_odd<2, 1>;
  return direct(from, wide);
}

}  // namespace

Converter::Converter(DType from, DType to)
    : from_size_(static_cast<int32_t>(size_of(from))), to_size_(static_cast<int32_t>(size_of(to))) {
  const auto add = [&](Convert pass) {
    if (pass == nullptr)
      fail(Status::OperatorInternal, "No kernel converts ", from, " to ", to, '.');
    (first_ == nullptr ? first_ : second_ == nullptr ? second_ : third_) = pass;
  };
  if (from == to) {
    add(bit_copy(from_size_));
    return;
  }
  const Codec* source = codec_of(from);
  const Codec* target = codec_of(to);
  const DType decoded = source == nullptr ? from : source->wide;
  const DType to_encode = target == nullptr ? to : target->wide;
  if (source != nullptr) add(source->decode);
  if (decoded != to_encode) add((target == nullptr ? direct : before_encoding)(decoded, to_encode));
  if (target != nullptr) add(target->encode);
}

void Converter::run_in_blocks(void* out, const void* in, int64_t count) const {
  constexpr int64_t kBlock = 512;
  using Block = std::array<Complex<float>, kBlock>;  // The widest type that a codec has.
  alignas(64) Block decoded;
  alignas(64) Block to_encode;
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t block = std::min(kBlock, count - done);
    std::byte* results = static_cast<std::byte*>(out) + done * to_size_;
    first_(decoded.data(), static_cast<const std::byte*>(in) + done * from_size_, block);
    if (third_ == nullptr) {
      second_(results, decoded.data(), block);
    } else {
      second_(to_encode.data(), decoded.data(), block);
      third_(results, to_encode.data(), block);
    }
  }
}

}  // namespace hostnpu::kernels
