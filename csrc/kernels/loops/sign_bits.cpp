#include "kernels/sign_bits.h"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/loops/streaming.h"

namespace hostnpu::kernels {
namespace {

// Elements are handled as their bits, so that the two types share the code.
template <class Bits, Bits kOne, Bits kInfinity>
struct Signs {
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);

  static void unpack(const View& out, const View& source) {
    using Eight = std::array<Bits, 8>;
    alignas(64) static constexpr auto kExpansions = [] {
      std::array<Eight, 256> table{};
      for (int byte = 0; byte < 256; ++byte) {
        for (int bit = 0; bit < 8; ++bit) {
          table[byte][bit] = (byte >> bit & 1) != 0 ? kOne : kOne | kSign;
        }
      }
      return table;
    }();
    parallel_produce(out.as<Eight>(), source.numel(), 4,
                     [&](Eight* to, int64_t first, int64_t count) {
                       const auto* bytes = source.as<const uint8_t>() + first;
                       for (int64_t i = 0; i < count; ++i) to[i] = kExpansions[bytes[i]];
                     });
  }

  // Neither -0 nor a NaN with its sign set is below zero.
  static bool is_negative(Bits value) { return static_cast<Bits>(value - kSign - 1) < kInfinity; }

  static void pack(const View& out, const View& source) {
    static_assert(std::endian::native == std::endian::little);
    static constexpr int64_t kBlockBytes = 256;
    constexpr uint64_t kGather = 0x0102040810204080;  // Moves bit 0 of byte i to bit 56 + i.
    const int64_t count = source.numel();
    parallel_for(out.numel(), 8, [&](int64_t begin, int64_t end) {
      alignas(64) std::array<uint64_t, kBlockBytes> words;
      auto* flags = reinterpret_cast<uint8_t*>(words.data());
      for (int64_t first = begin; first < end; first += kBlockBytes) {
        const int64_t bytes = std::min(kBlockBytes, end - first);
        const int64_t elements = std::min(8 * bytes, count - 8 * first);
        const Bits* values = source.as<const Bits>() + 8 * first;
        words[bytes - 1] = 0;
        for (int64_t i = 0; i < elements; ++i) flags[i] = is_negative(values[i]) ? 0 : 1;
        uint8_t* results = out.as<uint8_t>() + first;
        for (int64_t i = 0; i < bytes; ++i) results[i] = words[i] * kGather >> 56;
      }
    });
  }
};

using FloatSigns = Signs<uint32_t, 0x3F800000, 0x7F800000>;
using Float16Signs = Signs<uint16_t, 0x3C00, 0x7C00>;

void run_unpack_signs(const View& out, const View& source) {
  (out.dtype == DType::Float ? FloatSigns::unpack : Float16Signs::unpack)(out, source);
}

void run_pack_signs(const View& out, const View& source) {
  (source.dtype == DType::Float ? FloatSigns::pack : Float16Signs::pack)(out, source);
}

const Provide kUnpackSigns(unpack_signs, run_unpack_signs);
const Provide kPackSigns(pack_signs, run_pack_signs);

}  // namespace
}  // namespace hostnpu::kernels
