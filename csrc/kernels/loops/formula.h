// Turns a function of single elements into the loops of a named elementwise formula:
//
//   const Define kMul("mul", types::kBase, []<class T>(T a, T b) -> T { return a * b; });
//
// The parameter and result types of each instantiation say what the loop reads and writes. A
// formula from floats to a float may be a function of packets instead.
#pragma once

#include <string_view>
#include <utility>

#include "kernels/elementwise.h"
#include "kernels/loops/formats.h"
#include "kernels/loops/types.h"

namespace hostnpu::kernels {

template <class Function, class Result, class... In>
struct ElementLoop {
  static void run(void* out, const void* const* inputs, int64_t count, uint32_t /*repeated*/) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      apply(count, static_cast<Stored<Result>*>(out),
            static_cast<const Stored<In>*>(inputs[kIndex])...);
    }(std::index_sequence_for<In...>{});
  }

  static void apply(int64_t count, Stored<Result>* out, const Stored<In>*... inputs) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) out[i] = Function{}(static_cast<In>(inputs[i])...);
  }
};

// An input of a PacketLoop. A repeated one reads zeros and adds its own bits to them, so that one
// loop with no branches serves every mix of tensors and scalars.
template <class Format>
class PacketSource {
 public:
  using Code = typename Format::Code;

  PacketSource(const void* input, bool repeated)
      : codes_(repeated ? kZeros.data() : static_cast<const Code*>(input)),
        step_(repeated ? 0 : kZeros.size()),
        bits_(std::bit_cast<Words>(splat(repeated ? *static_cast<const float*>(input) : 0))) {}

  Packet operator[](int packet) const {
    return std::bit_cast<Packet>(std::bit_cast<Words>(Format::widen(codes_, packet)) | bits_);
  }
  void advance() { codes_ += step_; }

 private:
  alignas(64) static constexpr std::array<Code, Format::kPackets * kLanes> kZeros{};

  const Code* codes_;
  int64_t step_;
  Words bits_;
};

// Widens, computes and narrows in one pass.
template <class Format, class Function, size_t... kIndex>
struct PacketLoop {
  static constexpr int kBlock = Format::kPackets * kLanes;

  [[gnu::flatten]] static void run(void* out, const void* const* inputs, int64_t count,
                                   uint32_t repeated) {
    PacketSource<Format> sources[] = {{inputs[kIndex], (repeated >> kIndex & 1) != 0}...};
    auto* block = static_cast<typename Format::Code*>(out);
    for (const auto* end = block + count; block < end; block += kBlock) {
      if constexpr (Format::kPackets == 1) {
        Format::narrow(block, Function{}(sources[kIndex][0]...));
      } else {
        Format::narrow(block, Function{}(sources[kIndex][0]...), Function{}(sources[kIndex][1]...));
      }
      (sources[kIndex].advance(), ...);
    }
  }

  static Loop loop(int cost) {
    return {run, Format::kDType, {(void(kIndex), Format::kDType)...}, cost, kBlock};
  }
};

// A function of floats as one of packets. The compiler makes vector instructions of its loop.
template <class Function>
struct OnLanes {
  template <class... Packets>
  Packet operator()(Packets... packets) const {
    Packet results;
#pragma omp simd
    for (int i = 0; i < kLanes; ++i) results[i] = Function{}(packets[i]...);
    return results;
  }
};

class Define {
 public:
  template <class... T, class Function>
  Define(std::string_view name, Types<T...> /*types*/, Function /*function*/, int cost = 1) {
    (add<T>(&Function::template operator()<T>, cost), ...);
    provide_symbol(name, &formula_);
  }

  // For one that changes only the sign, and so can work on the codes of the half types.
  template <class... T, class Function, class OnCodes>
    requires std::is_invocable_v<OnCodes, uint16_t>
  Define(std::string_view name, Types<T...> types, Function function, OnCodes /*on_codes*/)
      : Define(name, types, function) {
    for (const DType half : {DType::Float16, DType::BFloat16}) {
      set(half, {ElementLoop<OnCodes, uint16_t, uint16_t>::run, half, {half}});
    }
  }

  // For a function of packets, which is taken to be a transcendental one.
  template <class Function>
  Define(std::string_view name, Function /*function*/) {
    add_packets(&Function::operator());
    provide_symbol(name, &formula_);
  }

 private:
  template <class T, class Function, class Result, class... In>
  void add(Result (Function::* /*call*/)(In...) const, int cost) {
    if constexpr (std::is_same_v<Result, float> && (std::is_same_v<In, float> && ...)) {
      add_formats<OnLanes<Function>>(std::index_sequence_for<In...>{}, cost);
    } else {
      set(kDTypeOf<T>,
          {ElementLoop<Function, Result, In...>::run, kDTypeOf<Result>, {kDTypeOf<In>...}, cost});
    }
  }

  template <class Function, class... In>
  void add_packets(Packet (Function::* /*call*/)(In...) const) {
    constexpr int kCost = 4;
    add_formats<Function>(std::index_sequence_for<In...>{}, kCost);
  }

  template <class Function, size_t... kIndex>
  void add_formats(std::index_sequence<kIndex...> /*inputs*/, int cost) {
    set(DType::Float, PacketLoop<FloatFormat, Function, kIndex...>::loop(cost));
    set(DType::BFloat16, PacketLoop<BFloat16Format, Function, kIndex...>::loop(cost));
#ifdef __F16C__
    set(DType::Float16, PacketLoop<Float16Format, Function, kIndex...>::loop(cost));
#endif
  }

  void set(DType dtype, const Loop& loop) { formula_[static_cast<int>(dtype)] = loop; }

  Formula formula_;
};

}  // namespace hostnpu::kernels
