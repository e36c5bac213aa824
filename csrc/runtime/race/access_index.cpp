#include "runtime/race/access_index.h"

#include <algorithm>

namespace hostnpu::runtime {
namespace {

uint64_t remainder_of(const Footprint& footprint, uint64_t period) {
  return period == 0 ? footprint.begin : footprint.begin % period;
}

// How many remainders from the first it may touch. Steps of whole periods add none.
uint64_t width_of(const Footprint& footprint, uint64_t period) {
  uint64_t width = footprint.run;
  for (const Footprint::Axis& axis : footprint.axes) {
    if (period == 0 || axis.stride % period != 0) width += axis.stride * axis.steps;
  }
  return width;
}

// The stride with which it touches the fewest remainders, or 0 if it is dense.
uint64_t period_of(const Footprint& footprint) {
  uint64_t best = 0;
  for (const Footprint::Axis& axis : footprint.axes) {
    const bool narrower =
        best == 0 || width_of(footprint, axis.stride) <= width_of(footprint, best);
    if (axis.steps > 0 && narrower) best = axis.stride;
  }
  return best;
}

}  // namespace

void AccessIndex::add(const Footprint& footprint) {
  const uint64_t period = period_of(footprint);
  Group& group = by_period_[period];
  group.by_remainder.emplace(remainder_of(footprint, period), size_++);
  group.widest = std::max(group.widest, width_of(footprint, period));
}

void AccessIndex::for_each_candidate(const Footprint& footprint,
                                     const std::function<void(size_t)>& visit) const {
  for (const auto& [period, group] : by_period_) {
    const auto visit_range = [&members = group.by_remainder, &visit](uint64_t low, uint64_t high) {
      for (auto at = members.lower_bound(low); at != members.end() && at->first < high; ++at) {
        visit(at->second);
      }
    };
    const uint64_t first = remainder_of(footprint, period);
    const uint64_t before = group.widest - 1;
    const uint64_t width = width_of(footprint, period);
    if (period != 0 && before + width >= period) {
      visit_range(0, period);
      continue;
    }
    visit_range(first - std::min(first, before), first + width);
    // Remainders wrap around at either end.
    if (period != 0 && before > first) visit_range(period + first - before, period);
    if (period != 0 && first + width > period) visit_range(0, first + width - period);
  }
}

}  // namespace hostnpu::runtime
