// A lane holds a quad: four neighbours along the depth. The instruction wants one side unsigned, so
// the weights get 128 added, and each row's sums start at -128 times the sum of its own codes.
#include "kernels/loops/integer_multiply.h"

#ifdef __AVX2__
#include <cpuid.h>
#endif

#include "kernels/loops/folds.h"
#include "kernels/loops/matmul_tiles.h"
#include "kernels/loops/multiply.h"

namespace hostnpu::kernels {

#ifndef __AVX2__

bool add_byte_products(int32_t* /*totals*/, const CodeMatrix& /*x*/, const CodeMatrix& /*weight*/) {
  return false;
}

#else

namespace {

constexpr int kQuadRows = 6;
constexpr int64_t kByteDepth = 1024;
constexpr int64_t kThinByteDepth = 64;  // Keeps the panels in the first-level cache.
constexpr int64_t kPacketBytes = sizeof(Packet);
constexpr uint32_t kPlus128 = 0x80808080;

using ByteLine = std::array<uint8_t, kByteDepth>;

struct alignas(64) QuadBuffers {
  std::array<uint32_t, kByteDepth / 4 * kTileColumns> panels;
  std::array<ByteLine, kLanes> weights;
  std::array<ByteLine, kQuadRows> x;
  std::array<uint32_t, kQuadRows> starts;
};

bool has_vnni() {
  std::array<unsigned, 4> words{};
  auto& [eax, ebx, ecx, edx] = words;
#ifdef __AVX512F__
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_AVX512VNNI) != 0;
#else
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & bit_AVXVNNI) != 0;
#endif
}

// Its intrinsic would need an ISA of its own.
Words add_quads(Words sums, Words unsigned_quads, Words signed_quads) {
#ifdef __AVX512F__
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_quads), "v"(signed_quads));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(unsigned_quads), "x"(signed_quads));
#endif
  return sums;
}

Words load_words(const void* from) {
  Words words;
  std::memcpy(&words, from, sizeof words);
  return words;
}

uint32_t sum_of_lanes(Words words) { return folds::combine_lanes<uint32_t>(words, folds::Add{}); }

// Makes a byte of each code of a row, and zeros up to a whole packet.
[[gnu::noinline]] const uint8_t* unpack_row(const CodeMatrix codes, int64_t row, ByteLine& line) {
  const int64_t start = codes.first + row * codes.row_stride;
  uint8_t* const bytes = line.data();
  int64_t done = 0;
  if (codes.column_stride == 1 && !codes.is_packed) {
    done = codes.columns;
    std::memcpy(bytes, codes.data + start, done);
  } else if (codes.column_stride == 1 && start % 2 == 0) {
    const uint8_t* const pairs = codes.data + start / 2;
    const int64_t count = codes.columns / 2;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      bytes[2 * i] = ((pairs[i] & 15) ^ 8) - 8;
      bytes[2 * i + 1] = ((pairs[i] >> 4) ^ 8) - 8;
    }
    done = 2 * count;
  }
  for (; done < codes.columns; ++done) bytes[done] = codes.at(start + done * codes.column_stride);
  std::memset(bytes + done, 0, -done & (kPacketBytes - 1));
  return bytes;
}

// The same, but a row that needs no change is used where it lies.
const uint8_t* bytes_of_row(const CodeMatrix& codes, int64_t row, ByteLine& line) {
  if (codes.is_packed || codes.column_stride != 1 || codes.columns % kPacketBytes != 0) {
    return unpack_row(codes, row, line);
  }
  return codes.data + codes.first + row * codes.row_stride;
}

void stage_byte_rows(QuadBuffers& own, const CodeMatrix& x) {
  for (int64_t row = 0; row < x.rows; ++row) {
    const uint8_t* const bytes = unpack_row(x, row, own.x[row]);
    Words sums{};
    for (int64_t k = 0; k < x.columns; k += kPacketBytes) {
      sums = add_quads(sums, Words{} + kPlus128, load_words(bytes + k));
    }
    own.starts[row] = -sum_of_lanes(sums);
  }
}

// What lies past the depth meets the zeros of x, and sums past the width are not kept.
void pack_quads(QuadBuffers& own, const CodeMatrix& weight) {
  const int64_t quads = ceil_div(weight.rows, 4);
  const auto place = [&](int64_t quad, int64_t column) {
    return &own.panels[(column / kPanel * quads + quad) * kPanel + column % kPanel];
  };
  if (weight.runs_down()) {
    for (int64_t column = 0; column < weight.columns; column += kLanes) {
      const int64_t width = std::min(kLanes, weight.columns - column);
      for (int64_t i = 0; i < width; ++i) {
        const uint8_t* const codes = bytes_of_row(weight.transposed(), column + i, own.weights[i]);
        for (int64_t k = 0; k < weight.rows; k += kPacketBytes) {
          const Words raised = load_words(codes + k) ^ kPlus128;
          std::memcpy(&own.weights[i][k], &raised, sizeof raised);
        }
      }
      auto* const lines = reinterpret_cast<float*>(own.weights.data());
      move(Matrix::of(reinterpret_cast<float*>(place(0, column)), quads, kLanes, kPanel),
           Matrix::of(lines, kLanes, quads, kByteDepth / 4).transposed());
    }
    return;
  }
  for (int64_t quad = 0; quad < quads; ++quad) {
    const auto line = [&](int i) {
      return bytes_of_row(weight, std::min(4 * quad + i, weight.rows - 1), own.weights[i]);
    };
    const std::array lines{line(0), line(1), line(2), line(3)};
    for (int64_t column = 0; column < weight.columns; column += kLanes) {
      const auto part = [&](int i) {
        const auto* const bytes = reinterpret_cast<const __m128i*>(lines[i] + column);
#ifdef __AVX512F__
        return std::bit_cast<Words>(_mm512_cvtepu8_epi32(_mm_loadu_si128(bytes))) << 8 * i;
#else
        return std::bit_cast<Words>(_mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes))) << 8 * i;
#endif
      };
      const Words raised = (part(0) | part(1) | part(2) | part(3)) ^ kPlus128;
      std::memcpy(place(quad, column), &raised, sizeof raised);
    }
  }
}

// Of the staged rows and all the panels.
template <int kRows>
void add_quad_rows(int32_t* totals, const QuadBuffers& own, int64_t quads, int64_t width) {
  const uint32_t* panel = own.panels.data();
  for (int64_t column = 0; column < width; column += kPanel) {
    Words sums[kRows][kPanelPackets] = {};
    for (int64_t quad = 0; quad < quads; ++quad, panel += kPanel) {
      Words weights[kPanelPackets];
      for (int p = 0; p < kPanelPackets; ++p) weights[p] = load_words(panel + p * kLanes);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Words x = Words{} + reinterpret_cast<const uint32_t*>(own.x[r].data())[quad];
        for (int p = 0; p < kPanelPackets; ++p) sums[r][p] = add_quads(sums[r][p], weights[p], x);
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int p = 0; p < kPanelPackets; ++p) {
        const int64_t first = std::min(column + p * kLanes, width);
        const int64_t count = std::min(width - first, kLanes);
        auto* const place = reinterpret_cast<float*>(totals + r * width + first);
        const auto before = std::bit_cast<Words>(load_part(place, count));
        store_part(place, std::bit_cast<Packet>(before + sums[r][p] + own.starts[r]), count);
      }
    }
  }
}

// A few rows use each weight too little to pay for transposing it.
void add_quad_dots(int32_t* totals, QuadBuffers& own, int64_t rows, const CodeMatrix& columns) {
  for (int64_t column = 0; column < columns.rows; ++column) {
    const uint8_t* const codes = bytes_of_row(columns, column, own.weights[0]);
    for (int64_t row = 0; row < rows; ++row) {
      Words sums{};
      for (int64_t k = 0; k < columns.columns; k += kPacketBytes) {
        sums = add_quads(sums, load_words(codes + k) ^ kPlus128, load_words(&own.x[row][k]));
      }
      totals[row * columns.rows + column] +=
          static_cast<int32_t>(sum_of_lanes(sums) + own.starts[row]);
    }
  }
}

}  // namespace

bool add_byte_products(int32_t* totals, const CodeMatrix& x, const CodeMatrix& weight) {
  static const bool available = has_vnni();
  if (!available) return false;
  static constexpr std::array kByHeight{add_quad_rows<1>, add_quad_rows<2>, add_quad_rows<3>,
                                        add_quad_rows<4>, add_quad_rows<5>, add_quad_rows<6>};
  static_assert(kByHeight.size() == kQuadRows);
  QuadBuffers& own = on_core<QuadBuffers>();
  const bool thin = x.rows <= kThinRows;
  const bool dots = thin && weight.runs_down();
  const int64_t step = thin && !dots ? kThinByteDepth : kByteDepth;
  const int64_t width = weight.columns;
  for (int64_t k = 0; k < weight.rows; k += step) {
    const int64_t depth = std::min(step, weight.rows - k);
    const CodeMatrix block = weight.block(k, 0, depth, width);
    if (!dots) pack_quads(own, block);
    for (int64_t row = 0; row < x.rows; row += kQuadRows) {
      const int64_t height = std::min<int64_t>(kQuadRows, x.rows - row);
      stage_byte_rows(own, x.block(row, k, height, depth));
      if (dots) {
        add_quad_dots(totals, own, height, block.transposed());
      } else {
        kByHeight[height - 1](totals + row * width, own, ceil_div(depth, 4), width);
      }
    }
  }
  return true;
}

#endif

}  // namespace hostnpu::kernels
