// Numbers come from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The key is the seed, the
// upper half of the counter is the offset, and the lower half follows the position.
#include "kernels/random.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "kernels/loops/packet.h"
#include "kernels/loops/positional.h"

namespace hostnpu::kernels {
namespace {

static_assert(std::endian::native == std::endian::little, "masks are packed by the word");

// A group is 16 counters, whose first words come first, then their second words, and so on. That
// suits vectors of any width up to 16, so every ISA draws the same numbers.
constexpr int kCounters = 16;
constexpr int kGroup = 4 * kCounters;
constexpr int64_t kDrawCost = 8;
using RandomWords = std::array<uint32_t, kGroup>;

RandomWords draw_group(Sequence sequence, int64_t group) {
  const uint64_t position = static_cast<uint64_t>(group) * kCounters;
  RandomWords words;
#pragma omp simd
  for (uint32_t lane = 0; lane < kCounters; ++lane) {
    uint32_t a = static_cast<uint32_t>(position) + lane;
    auto b = static_cast<uint32_t>(position >> 32);
    auto c = static_cast<uint32_t>(sequence.offset);
    auto d = static_cast<uint32_t>(sequence.offset >> 32);
#pragma GCC unroll 10
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t left = uint64_t{0xD2511F53} * a;
      const uint64_t right = uint64_t{0xCD9E8D57} * c;
      const uint32_t low_key = static_cast<uint32_t>(sequence.seed) + round * 0x9E3779B9;
      const uint32_t high_key = static_cast<uint32_t>(sequence.seed >> 32) + round * 0xBB67AE85;
      a = static_cast<uint32_t>(right >> 32) ^ b ^ low_key;
      b = static_cast<uint32_t>(right);
      c = static_cast<uint32_t>(left >> 32) ^ d ^ high_key;
      d = static_cast<uint32_t>(left);
    }
    words[lane] = a;
    words[kCounters + lane] = b;
    words[2 * kCounters + lane] = c;
    words[3 * kCounters + lane] = d;
  }
  return words;
}

// Fills `out` by calling shape(values, words) for each group.
template <class Shape>
void draw(const View& out, Sequence sequence, const Shape& shape) {
  produce_blocks<float>(out, kDrawCost, [&](float* values, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; i += kGroup) {
      shape(values + i, draw_group(sequence, (first + i) / kGroup));
    }
  });
}

struct Point {
  Packet x;
  Packet y;
};

// The point that lies `turns`, from 0 to 1, around the unit circle. Half of its angle from the
// negative x axis is small enough for Taylor series with no reduction, which is then doubled.
Point on_circle(Packet turns) {
  const Packet half = (turns - 0.5F) * std::numbers::pi_v<float>;
  const Packet square = half * half;
  Packet sine = splat(1);
  Packet cosine = splat(1);
#pragma GCC unroll 6
  for (int n = 12; n > 0; n -= 2) {
    sine = multiply_add(sine, square * (-1.0F / static_cast<float>(n * (n + 1))), splat(1));
    cosine = multiply_add(cosine, square * (-1.0F / static_cast<float>(n * (n - 1))), splat(1));
  }
  sine *= half;
  return {sine * sine - cosine * cosine, -2.0F * sine * cosine};
}

// Box and Muller's method: the first half of a group gives radii, and the second half angles.
void run_draw_normal(const View& out, float mean, float deviation, Sequence sequence) {
  namespace eigen = Eigen::internal;
  draw(out, sequence, [=](float* values, const RandomWords& words) {
    constexpr int kPairs = kGroup / 2;
    std::array<float, kGroup> units;  // In (0, 1].
    for (int i = 0; i < kGroup; ++i) {
      units[i] = (static_cast<float>(static_cast<int32_t>(words[i] >> 1)) + 0.5F) * 0x1p-31F;
    }
    for (int i = 0; i < kPairs; i += kLanes) {
      const Packet squared = -2.0F * eigen::plog<Packet>(load(&units[i]));
      const Packet radius = eigen::psqrt<Packet>(squared) * deviation;
      const auto [x, y] = on_circle(load(&units[kPairs + i]));
      store(values + i, radius * x + mean);
      store(values + kPairs + i, radius * y + mean);
    }
  });
}

// The largest value of `dtype` that is less than `bound` is in that dtype.
float last_below(double bound, DType dtype) {
  uint32_t bits = 0;
  Converter(DType::Double, dtype)(&bits, &bound, 1);
  const uint32_t sign = 1U << (bits_of(dtype) - 1);
  bits = bits == 0 ? sign + 1 : (bits & sign) != 0 ? bits + 1 : bits - 1;
  float value = 0;
  Converter(dtype, DType::Float)(&value, &bits, 1);
  return value;
}

void run_draw_uniform(const View& out, double from, double to, Sequence sequence) {
  const auto low = static_cast<float>(from);
  const auto range = static_cast<float>(to - from);
  const float high = std::max(low, last_below(to, out.dtype));
  draw(out, sequence, [=](float* values, const RandomWords& words) {
#pragma omp simd
    for (int i = 0; i < kGroup; ++i) {
      const float unit = static_cast<float>(static_cast<int32_t>(words[i] >> 8)) * 0x1p-24F;
      const float value = low + unit * range;
      values[i] = value < high ? value : high;
    }
  });
}

void run_draw_mask(const View& mask, double p, Sequence sequence) {
  static constexpr auto kBits = [] {
    std::array<uint32_t, 32> bits{};
    for (int i = 0; i < 32; ++i) bits[i] = 1U << i;
    return bits;
  }();
  // Against 31 bits, so that a probability of 1 has a threshold too.
  const auto threshold = static_cast<uint32_t>(std::llround(p * 0x1p31));
  parallel_for(mask.numel() * 8 / kGroup, kGroup * kDrawCost, [&](int64_t begin, int64_t end) {
    for (int64_t group = begin; group < end; ++group) {
      const RandomWords words = draw_group(sequence, group);
      for (int half = 0; half < 2; ++half) {
        uint32_t kept = 0;
#pragma omp simd reduction(| : kept)
        for (int i = 0; i < 32; ++i) {
          kept |= kBits[i] & -static_cast<uint32_t>(words[32 * half + i] >> 1 >= threshold);
        }
        std::memcpy(mask.data + (2 * group + half) * sizeof(kept), &kept, sizeof(kept));
      }
    }
  });
}

// Multiplies, and does not select, so that a dropped inf or NaN gives NaN as in PyTorch.
template <class T>
void apply_mask_as(const View& out, const View& self, const View& mask, T scale) {
  using Value = Stored<T>;
  transform_blocks<T>(out, self, [&](Value* values, const Value* in, int64_t first, int64_t count) {
    std::array<uint64_t, kPositionalBlock / 8> spread;
    const uint8_t* kept = mask.as<uint8_t>() + (mask.dtype == DType::Bool ? first : first / 8);
    if (mask.dtype != DType::Bool) {
      // Copies a byte eight times, and leaves each copy one of its bits.
      for (int64_t i = 0; i < ceil_div(count, 8); ++i) {
        spread[i] = kept[i] * uint64_t{0x0101010101010101} & uint64_t{0x8040201008040201};
      }
      kept = reinterpret_cast<const uint8_t*>(spread.data());
    }
    const T factor = scale;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_same_v<T, bool>) {
        values[i] = static_cast<uint8_t>(in[i] != 0) & static_cast<uint8_t>(kept[i] != 0);
      } else {
        values[i] = in[i] * (kept[i] != 0 ? factor : T{0});
      }
    }
  });
}

void run_apply_mask(const View& out, const View& self, const View& mask, double scale) {
  if (out.dtype == DType::Bool) return apply_mask_as(out, self, mask, true);
  if (out.dtype == DType::Double) return apply_mask_as(out, self, mask, scale);
  apply_mask_as(out, self, mask, static_cast<float>(scale));
}

const Provide kDrawNormal(draw_normal, run_draw_normal);
const Provide kDrawUniform(draw_uniform, run_draw_uniform);
const Provide kDrawMask(draw_mask, run_draw_mask);
const Provide kApplyMask(apply_mask, run_apply_mask);

}  // namespace
}  // namespace hostnpu::kernels
