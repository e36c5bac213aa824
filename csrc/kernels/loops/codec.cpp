#include "kernels/loops/codec.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

#include <array>
#include <bit>

#include "base/float16.h"
#include "kernels/loops/minifloat.h"

namespace hostnpu::kernels {
namespace {

template <class Code, float (*kDecode)(Code)>
void decode(void* out, const void* in, int64_t count) {
  auto* values = static_cast<float*>(out);
  const auto* codes = static_cast<const Code*>(in);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) values[i] = kDecode(codes[i]);
}

template <class Code, Code (*kEncode)(float)>
void encode(void* out, const void* in, int64_t count) {
  auto* codes = static_cast<Code*>(out);
  const auto* values = static_cast<const float*>(in);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) codes[i] = kEncode(values[i]);
}

void decode_float16(void* out, const void* in, int64_t count) {
  auto* values = static_cast<float*>(out);
  const auto* codes = static_cast<const uint16_t*>(in);
#if defined(__AVX512F__)
  for (; count >= 16; count -= 16, values += 16, codes += 16) {
    _mm512_storeu_ps(values, _mm512_maskz_cvtph_ps(0xFFFF, _mm256_loadu_epi16(codes)));
  }
#endif
#if defined(__F16C__)
  for (; count >= 8; count -= 8, values += 8, codes += 8) {
    const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(codes));
    _mm256_storeu_ps(values, _mm256_cvtph_ps(block));
  }
#endif
  decode<uint16_t, float16_to_float>(values, codes, count);
}

void encode_float16(void* out, const void* in, int64_t count) {
  auto* codes = static_cast<uint16_t*>(out);
  const auto* values = static_cast<const float*>(in);
#if defined(__AVX512F__)
  for (; count >= 16; count -= 16, values += 16, codes += 16) {
    const __m512 block = _mm512_loadu_ps(values);
    _mm256_storeu_epi16(codes, _mm512_maskz_cvtps_ph(0xFFFF, block, _MM_FROUND_TO_NEAREST_INT));
  }
#elif defined(__F16C__)
  for (; count >= 8; count -= 8, values += 8, codes += 8) {
    const __m128i block = _mm256_cvtps_ph(_mm256_loadu_ps(values), _MM_FROUND_TO_NEAREST_INT);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(codes), block);
  }
#endif
  encode<uint16_t, float_to_float16>(codes, values, count);
}

// The compiler's own AVX2 loop narrows the results and the NaN masks apart, at half again the cost.
void encode_bfloat16(void* out, const void* in, int64_t count) {
  auto* codes = static_cast<uint16_t*>(out);
  const auto* values = static_cast<const float*>(in);
#if defined(__AVX2__) && !defined(__AVX512F__)
  const auto wide_codes = [](const float* from) {
    using Words = uint32_t __attribute__((vector_size(32)));
    const __m256 block = _mm256_loadu_ps(from);
    const auto bits = std::bit_cast<Words>(block);
    const Words rounded = bits + 0x7FFF + ((bits >> 16) & 1);
    return std::bit_cast<__m256i>((block != block ? Words{} + 0x7FC00000 : rounded) >> 16);
  };
  for (; count >= 16; count -= 16, values += 16, codes += 16) {
    const __m256i interleaved = _mm256_packus_epi32(wide_codes(values), wide_codes(values + 8));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(codes),
                        _mm256_permute4x64_epi64(interleaved, 0b11'01'10'00));
  }
#endif
  encode<uint16_t, float_to_bfloat16>(codes, values, count);
}

// Its fields move with the value, so looking it up is faster than taking it apart.
float look_up_hifloat8(uint8_t code) {
  static constexpr auto kValues = [] {
    std::array<float, 256> values{};
    for (int code = 0; code < 256; ++code) values[code] = hifloat8_to_float(code);
    return values;
  }();
  return kValues[code];
}

template <Convert kConvertParts>
void both_parts(void* out, const void* in, int64_t count) {
  kConvertParts(out, in, 2 * count);
}

constexpr Codec kFloat16{DType::Float, decode_float16, encode_float16};
constexpr Codec kBFloat16{DType::Float, decode<uint16_t, bfloat16_to_float>, encode_bfloat16};
constexpr Codec kComplex32{DType::Complex64, both_parts<decode_float16>,
                           both_parts<encode_float16>};
constexpr Codec kHiFloat8{DType::Float, decode<uint8_t, look_up_hifloat8>,
                          encode<uint8_t, float_to_hifloat8>};
template <Minifloat kType>
constexpr Codec kMinifloat{DType::Float, decode<uint8_t, minifloat_to_float<kType>>,
                           encode<uint8_t, float_to_minifloat<kType>>};

}  // namespace

const Codec* codec_of(DType dtype) {
  switch (dtype) {
    case DType::Float16:
      return &kFloat16;
    case DType::BFloat16:
      return &kBFloat16;
    case DType::Complex32:
      return &kComplex32;
    case DType::HiFloat8:
      return &kHiFloat8;
    case DType::Float8E5M2:
      return &kMinifloat<kE5M2>;
    case DType::Float8E4M3FN:
      return &kMinifloat<kE4M3FN>;
    case DType::Float4E2M1:
      return &kMinifloat<kE2M1>;
    case DType::Float4E1M2:
      return &kMinifloat<kE1M2>;
    default:
      return nullptr;
  }
}

}  // namespace hostnpu::kernels
