// Widens and narrows the half types in registers, with the results of base/float16.h.
#pragma once

#include <bit>

#include "base/dtype.h"
#include "kernels/loops/packet.h"

namespace hostnpu::kernels {

// A format moves a block of kPackets * kLanes elements between memory and packets. Which lane an
// element gets is the format's own choice, so it suits only work that treats all lanes alike.
// `in_order` widens kLanes elements for other work.
struct FloatFormat {
  static constexpr DType kDType = DType::Float;
  static constexpr int kPackets = 1;
  using Code = float;

  static Packet in_order(const Code* codes) { return load(codes); }
  static Packet widen(const Code* block, int /*packet*/) { return load(block); }
  static void narrow(Code* block, Packet values) { store(block, values); }
};

// The even elements make one packet and the odd ones another, which needs no shuffles.
struct BFloat16Format {
  static constexpr DType kDType = DType::BFloat16;
  static constexpr int kPackets = 2;
  using Code = uint16_t;

  static Packet in_order(const Code* codes) {
#ifdef __AVX512F__
    const auto wide = _mm512_cvtepu16_epi32(_mm256_loadu_epi16(codes));
#elif defined(__AVX2__)
    const auto wide =
        _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(codes)));
#else
    const Words wide{codes[0], codes[1], codes[2], codes[3]};
#endif
    return std::bit_cast<Packet>(std::bit_cast<Words>(wide) << 16);
  }

  static Packet widen(const Code* block, int packet) {
    Words pairs;
    std::memcpy(&pairs, block, sizeof pairs);
    return std::bit_cast<Packet>(packet == 0 ? pairs << 16 : pairs & 0xFFFF0000);
  }

  static void narrow(Code* block, Packet even, Packet odd) {
    const Words pairs = rounded(even) >> 16 | (rounded(odd) & 0xFFFF0000);
    std::memcpy(block, &pairs, sizeof pairs);
  }

  // The codes are in the upper halves.
  static Words rounded(Packet values) {
    const auto bits = std::bit_cast<Words>(values);
    return values == values ? bits + 0x7FFF + (bits >> 16 & 1) : Words{} + 0x7FC00000;
  }
};

#ifdef __F16C__
struct Float16Format {
  static constexpr DType kDType = DType::Float16;
  static constexpr int kPackets = 1;
  using Code = uint16_t;

  static Packet widen(const Code* block, int /*packet*/) { return in_order(block); }
  static Packet in_order(const Code* block) {
#ifdef __AVX512F__
    return _mm512_maskz_cvtph_ps(0xFFFF, _mm256_loadu_epi16(block));
#else
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(block)));
#endif
  }

  static void narrow(Code* block, Packet values) {
#ifdef __AVX512F__
    const auto codes = _mm512_maskz_cvtps_ph(0xFFFF, values, _MM_FROUND_TO_NEAREST_INT);
#else
    const auto codes = _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
#endif
    std::memcpy(block, &codes, sizeof codes);
  }
};
#endif

// `in_order` for fewer than kLanes elements. The other lanes are zero.
template <class Format>
Packet load_first(const typename Format::Code* codes, int64_t count) {
  const Packet part = load_bytes(reinterpret_cast<const std::byte*>(codes), count * sizeof *codes);
  return Format::in_order(reinterpret_cast<const typename Format::Code*>(&part));
}

}  // namespace hostnpu::kernels
