#include "kernels/loops/codec.h"

#include <array>
#include <bit>

#include "base/float16.h"
#include "kernels/loops/formats.h"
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

// The half types go a packet at a time. The compiler's own loops are slower: for BF16 they narrow
// the results and the NaN masks apart.
template <class Format, float (*kDecode)(uint16_t)>
void decode_half(void* out, const void* in, int64_t count) {
  auto* values = static_cast<float*>(out);
  const auto* codes = static_cast<const uint16_t*>(in);
  for (; count >= kLanes; count -= kLanes, values += kLanes, codes += kLanes) {
    store(values, Format::in_order(codes));
  }
  decode<uint16_t, kDecode>(values, codes, count);
}

#ifdef __F16C__
constexpr Convert kDecodeFloat16 = decode_half<Float16Format, float16_to_float>;
#else
constexpr Convert kDecodeFloat16 = decode<uint16_t, float16_to_float>;
#endif

void encode_float16(void* out, const void* in, int64_t count) {
  auto* codes = static_cast<uint16_t*>(out);
  const auto* values = static_cast<const float*>(in);
#ifdef __F16C__
  for (; count >= kLanes; count -= kLanes, values += kLanes, codes += kLanes) {
    Float16Format::narrow(codes, load(values));
  }
#endif
  encode<uint16_t, float_to_float16>(codes, values, count);
}

void encode_bfloat16(void* out, const void* in, int64_t count) {
  auto* codes = static_cast<uint16_t*>(out);
  const auto* values = static_cast<const float*>(in);
#ifdef __AVX2__
  for (; count >= 2 * kLanes; count -= 2 * kLanes, values += 2 * kLanes, codes += 2 * kLanes) {
    const Words first = BFloat16Format::rounded(load(values));
    const Words second = BFloat16Format::rounded(load(values + kLanes));
#ifdef __AVX512F__
    const Words lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Words upper_halves = lanes * 0x00040004 + 0x00030001;
    const __m512i packed = _mm512_permutex2var_epi16(std::bit_cast<__m512i>(first),
                                                     std::bit_cast<__m512i>(upper_halves),
                                                     std::bit_cast<__m512i>(second));
#else
    const __m256i interleaved = _mm256_packus_epi32(std::bit_cast<__m256i>(first >> 16),
                                                    std::bit_cast<__m256i>(second >> 16));
    const __m256i packed = _mm256_permute4x64_epi64(interleaved, 0b11'01'10'00);
#endif
    std::memcpy(codes, &packed, sizeof packed);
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

constexpr Codec kFloat16{DType::Float, kDecodeFloat16, encode_float16};
constexpr Codec kBFloat16{DType::Float, decode_half<BFloat16Format, bfloat16_to_float>,
                          encode_bfloat16};
constexpr Codec kComplex32{DType::Complex64, both_parts<kDecodeFloat16>,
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
