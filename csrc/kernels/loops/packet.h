// The widest float vector of this ISA, with Eigen's functions on it. It is one of the compiler's
// vector types, so + - * /, comparisons and ?: work on it, and mix with plain floats.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace hostnpu::kernels {

using Packet = Eigen::internal::packet_traits<float>::type;
inline constexpr int64_t kLanes = Eigen::internal::packet_traits<float>::size;

using Words = uint32_t __attribute__((vector_size(sizeof(Packet))));  // A packet's bits.

inline Packet splat(float value) { return Eigen::internal::pset1<Packet>(value); }
inline Packet load(const float* from) { return Eigen::internal::ploadu<Packet>(from); }
inline void store(float* to, Packet value) { Eigen::internal::pstoreu(to, value); }

#if defined(__AVX2__) && !defined(__AVX512F__)
inline __m256i first_lanes(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
#endif

// For the last `count` <= kLanes elements of a row. Computing them as a packet too keeps each
// element's result independent of its position.
inline Packet load_part(const float* from, int64_t count, float padding = 0) {
#ifdef __AVX512F__
  return _mm512_mask_loadu_ps(splat(padding), static_cast<__mmask16>((1U << count) - 1), from);
#elif defined(__AVX2__)
  const __m256i lanes = first_lanes(count);
  return _mm256_blendv_ps(splat(padding), _mm256_maskload_ps(from, lanes),
                          _mm256_castsi256_ps(lanes));
#else
  Packet value = splat(padding);
  std::memcpy(&value, from, count * sizeof(float));
  return value;
#endif
}

inline void store_part(float* to, Packet value, int64_t count) {
#ifdef __AVX512F__
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), value);
#elif defined(__AVX2__)
  _mm256_maskstore_ps(to, first_lanes(count), value);
#else
  std::memcpy(to, &value, count * sizeof(float));
#endif
}

// The same for fewer bytes than a packet has, of any type. The rest of the packet is zero.
inline Packet load_bytes(const std::byte* from, int64_t count) {
#ifdef __AVX512F__
  return _mm512_castsi512_ps(_mm512_maskz_loadu_epi8((uint64_t{1} << count) - 1, from));
#else
  if (count % 4 == 0) return load_part(reinterpret_cast<const float*>(from), count / 4);
  Packet value{};
  std::memcpy(&value, from, count);
  return value;
#endif
}

inline void store_bytes(std::byte* to, Packet value, int64_t count) {
#ifdef __AVX512F__
  _mm512_mask_storeu_epi8(to, (uint64_t{1} << count) - 1, _mm512_castps_si512(value));
#else
  if (count % 4 == 0) return store_part(reinterpret_cast<float*>(to), value, count / 4);
  std::memcpy(to, &value, count);
#endif
}

// a * b + c, fused where the ISA can. The compiler never fuses on its own: see CMakeLists.txt.
inline Packet multiply_add(Packet a, Packet b, Packet c) { return Eigen::internal::pmadd(a, b, c); }

}  // namespace hostnpu::kernels
