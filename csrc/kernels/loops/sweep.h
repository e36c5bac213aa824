// Loops over a run of floats a packet at a time, with one body for whole packets and for the tail:
//
//   sweep(count, [=](auto at) { at.store(y, at.load(x) * scale); });
#pragma once

#include "kernels/loops/formats.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// A dense BF16 tensor in the place of a RunReader. A sweep widens its runs as it loads them, which
// saves a pass, and leaves room in the first-level cache.
class BFloat16Reader {
 public:
  struct Run {
    const uint16_t* codes;
  };

  explicit BFloat16Reader(const View& view) : codes_(view.as<const uint16_t>()) {}
  Run operator()(int64_t offset, int64_t /*count*/) const { return {codes_ + offset}; }

 private:
  const uint16_t* codes_;
};

struct WholePacket {
  int64_t index;

  Packet load(const float* run, float /*padding*/ = 0) const { return kernels::load(run + index); }
  Packet load(BFloat16Reader::Run run) const { return BFloat16Format::in_order(run.codes + index); }
  void store(float* run, Packet value) const { kernels::store(run + index, value); }
  static Packet trim(Packet value) { return value; }
};

struct TailPacket {
  int64_t index;
  int64_t count;

  Packet load(const float* run, float padding = 0) const {
    return load_part(run + index, count, padding);
  }
  Packet load(BFloat16Reader::Run run) const {
    return load_first<BFloat16Format>(run.codes + index, count);
  }
  void store(float* run, Packet value) const { store_part(run + index, value, count); }
  // Zero in the lanes past the end.
  Packet trim(Packet value) const {
    return Eigen::internal::plset<Packet>(0) < static_cast<float>(count) ? value : Packet{};
  }
};

template <class Body>
[[gnu::flatten]] void sweep(int64_t count, Body body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(WholePacket{i});
  if (i < count) body(TailPacket{i, count - i});
}

// Threads a state through state = step(state, at), as two chains that `merge` joins at the end, so
// that a step need not wait for the one before it.
template <class State, class Step, class Merge>
[[gnu::flatten]] State sweep_fold(int64_t count, State initial, Step step, Merge merge) {
  State even = initial;
  State odd = initial;
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even = step(even, WholePacket{i});
    odd = step(odd, WholePacket{i + kLanes});
  }
  if (i + kLanes <= count) {
    even = step(even, WholePacket{i});
    i += kLanes;
  }
  if (i < count) odd = step(odd, TailPacket{i, count - i});
  return merge(even, odd);
}

// The sum of term(at) over the run.
template <class Term>
float sweep_sum(int64_t count, Term term) {
  return Eigen::internal::predux(sweep_fold(
      count, Packet{}, [=](Packet sum, auto at) { return sum + at.trim(term(at)); },
      [](Packet a, Packet b) { return a + b; }));
}

}  // namespace hostnpu::kernels
