#include "runtime/race/footprint.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>

namespace hostnpu::runtime {
namespace {

using Axis = Footprint::Axis;

// A tensor with more axes of size 2 or above would have more elements than an int64 counts.
constexpr size_t kMaxMovingAxes = 64;

bool is_row_major(const Operand& operand) {
  uint64_t expected = 1;
  for (size_t axis = operand.shape.size(); axis-- > 0;) {
    const uint64_t stride = operand.strides[axis];
    if (operand.shape[axis] == 1 || stride == 0) continue;
    if (stride != expected) return false;
    expected *= operand.shape[axis];
  }
  return true;
}

// Adds an axis whose stride is at least that of those before it, merging it where that is exact.
void extend(Footprint& footprint, int& used, Axis axis) {
  Axis* const last = used > 0 ? &footprint.axes.at(used - 1) : nullptr;
  if (last == nullptr && axis.stride <= footprint.run) {
    footprint.run += axis.stride * axis.steps;
  } else if (last != nullptr && axis.stride <= last->stride * (last->steps + 1) &&
             axis.stride % last->stride == 0) {
    last->steps += axis.stride / last->stride * axis.steps;
  } else if (used < kMaxStridedAxes) {
    footprint.axes.at(used++) = axis;
  } else {
    return;
  }
  footprint.end += axis.stride * axis.steps;
}

// Decides whether some choice of steps along a few axes adds up to a number in a range.
class StepSearch {
 public:
  StepSearch(const Footprint& a, const Footprint& b) {
    for (const Axis& axis : a.axes) add(axis);
    for (const Axis& axis : b.axes) add(axis);
    std::ranges::sort(terms_, std::greater{}, &Term::stride);
    for (size_t index = count_; index-- > 0;) {
      Term& term = terms_.at(index);
      term.reach = terms_.at(index + 1).reach + term.stride * term.steps;
      term.divisor = std::gcd(terms_.at(index + 1).divisor, term.stride);
    }
  }

  bool reaches(int64_t low, int64_t high, size_t index = 0) {
    const Term& term = terms_.at(index);
    low = std::max<int64_t>(low, 0);
    high = std::min(high, term.reach);
    if (low > high) return false;
    if (index == count_) return true;
    if (high - high % term.divisor < low) return false;
    const int64_t shortfall = std::max<int64_t>(low - terms_.at(index + 1).reach, 0);
    const int64_t most = std::min(term.steps, high / term.stride);
    for (int64_t steps = (shortfall + term.stride - 1) / term.stride; steps <= most; ++steps) {
      if (--budget_ < 0) return false;
      if (reaches(low - steps * term.stride, high - steps * term.stride, index + 1)) return true;
    }
    return false;
  }

  bool gave_up() const { return budget_ < 0; }

 private:
  struct Term {
    int64_t stride = 0;
    int64_t steps = 0;
    int64_t reach = 0;    // The largest sum of this term and the smaller ones,
    int64_t divisor = 0;  // and what divides every such sum.
  };

  void add(Axis axis) {
    if (axis.steps == 0) return;
    const auto stride = static_cast<int64_t>(axis.stride);
    auto* term = std::ranges::find(terms_, stride, &Term::stride);
    if (term == terms_.end()) term = &terms_.at(count_++);
    term->stride = stride;
    term->steps += static_cast<int64_t>(axis.steps);
  }

  std::array<Term, 2 * kMaxStridedAxes + 1> terms_{};  // By falling stride, then an empty one.
  size_t count_ = 0;
  int budget_ = kMaxOverlapSteps;
};

// For footprints whose spans meet. Empty if the search gave up.
std::optional<bool> share_a_byte(const Footprint& a, const Footprint& b) {
  // Count a's bytes up from its first and b's down from its last. They meet if the two distances
  // add up to the one between those ends, of which the two runs can supply any part up to `slack`.
  const auto distance = static_cast<int64_t>(b.end - 1 - a.begin);
  const auto slack = static_cast<int64_t>(a.run + b.run - 2);
  StepSearch search(a, b);
  const bool reached = search.reaches(distance - slack, distance);
  return reached || !search.gave_up() ? std::optional(reached) : std::nullopt;
}

}  // namespace

Footprint Footprint::of(const Operand& operand) {
  const auto begin = reinterpret_cast<uintptr_t>(operand.address);
  if (is_row_major(operand)) return of_range(begin, operand.bytes);
  // Strides of less than a byte do not fit the model. The first byte is surely touched.
  const uint64_t bits = bits_of(operand.dtype);
  if (bits == 0 || bits % 8 != 0) return of_range(begin, 1);

  std::array<std::pair<uint64_t, uint64_t>, kMaxMovingAxes> moving;
  size_t count = 0;
  for (size_t axis = 0; axis < operand.shape.size() && count < moving.size(); ++axis) {
    if (operand.shape[axis] <= 1 || operand.strides[axis] == 0) continue;
    moving.at(count++) = {operand.strides[axis] * (bits / 8), operand.shape[axis] - 1};
  }
  std::sort(moving.begin(), moving.begin() + count);

  Footprint footprint = of_range(begin, bits / 8);
  int used = 0;
  for (const auto& [stride, steps] : std::span(moving).first(count)) {
    extend(footprint, used, {stride, steps});
  }
  return footprint;
}

bool overlap(const Footprint& a, const Footprint& b) {
  return a.spans_meet(b) && share_a_byte(a, b).value_or(false);
}

bool may_overlap(const Operand& a, const Operand& b) {
  const auto whole = [](const Operand& operand) {
    const Footprint exact = Footprint::of(operand);
    const bool is_part = exact.end - exact.begin < operand.bytes;
    return is_part ? Footprint::of_range(exact.begin, operand.bytes) : exact;
  };
  const Footprint first = whole(a);
  const Footprint second = whole(b);
  return first.spans_meet(second) && share_a_byte(first, second).value_or(true);
}

}  // namespace hostnpu::runtime
