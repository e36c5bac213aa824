// What the chips' Cast can convert, and where its results are exact, as data.
#pragma once

#include <span>
#include <string_view>

#include "ops/plan.h"
#include "runtime/chip.h"

namespace hostnpu::ops {

struct CastPath {
  DTypeSet from;
  DTypeSet to;
};

// With a low-precision type on either side, Cast takes only these.
std::span<const CastPath> low_precision_paths();

// A conversion that the vendor guarantees only for inputs from `lowest` to `highest`.
struct ExactRange {
  bool runtime::FamilyInfo::* applies;  // The field of the chip table that says where.
  DTypeSet from;
  DType to;
  double lowest;
  double highest;
};

std::span<const ExactRange> exact_ranges();

// The range of this conversion on the simulated chip. Null if it has none, or findings are off.
const ExactRange* watched_range(DType from, DType to);

// A step that reports a precision finding if `input` holds a value outside the range.
Plan::Step watch(const ExactRange& range, const Tensor& input, std::string_view operator_name);

}  // namespace hostnpu::ops
