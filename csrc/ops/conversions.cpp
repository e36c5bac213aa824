#include "ops/conversions.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "kernels/cast.h"
#include "runtime/findings.h"
#include "runtime/settings.h"

namespace hostnpu::ops {
namespace {

using namespace dtypes;

// Reconstructed from what the vendor's adapter and its tests convert; the rest is assumed.
constexpr DTypeSet kBesideComplex32{DType::Float16, DType::Float, DType::Complex64};
constexpr CastPath kPaths[] = {
    {kFloats, kFloat8 | kFloat4},
    {kFloat8 | kFloat4, kFloats},
    {kBesideComplex32, kComplex32},
    {kComplex32, kBesideComplex32},
    {kInt32, kInt4},
};

// From the vendor's page on aclnnCast, which writes them as open intervals.
constexpr std::string_view kBefore950[] = {"910", "310P", "A2", "A3"};
constexpr std::string_view k310P[] = {"310P"};
constexpr ExactRange kRanges[] = {
    {kBefore950, kInt32, DType::Int8, -2047, 1919},
    {kBefore950, kDouble | kComplex, DType::UInt8, 0, HUGE_VAL},
    {k310P, kFloat, DType::Int64, -2147483647, 2147483582},
    {k310P, kFloat, DType::UInt8, -2147483647, 2147483582},
    {k310P, kInt64, DType::Float, -2147483647, 2147483646},
};

std::string describe(const ExactRange& range) {
  const auto lowest = static_cast<int64_t>(range.lowest);
  if (std::isinf(range.highest)) return concat("from ", lowest, " up");
  return concat("from ", lowest, " to ", static_cast<int64_t>(range.highest));
}

}  // namespace

std::span<const CastPath> low_precision_paths() { return kPaths; }
std::span<const ExactRange> exact_ranges() { return kRanges; }

const ExactRange* watched_range(DType from, DType to) {
  for (const ExactRange& range : kRanges) {
    if (range.to != to || !range.from.contains(from)) continue;
    const std::string_view family = runtime::current_chip().family->name;
    const bool applies = std::ranges::find(range.chips, family) != range.chips.end();
    return applies && runtime::findings_enabled() ? &range : nullptr;
  }
  return nullptr;
}

Plan::Step watch(const ExactRange& range, const Tensor& input, std::string_view operator_name) {
  return [&range, input, operator_name](const Memory& memory) {
    if (!kernels::any_outside(memory(input), range.lowest, range.highest)) return;
    // No value is quoted, so that the repeats at one line merge.
    runtime::report_finding(
        runtime::FindingKind::Precision,
        concat(operator_name, " converts ", input.dtype, " to ", range.to, ", which on ",
               runtime::current_chip().soc, " is exact only for values ", describe(range),
               ". Some are outside, so a card may give other results. Clamp them first."));
  };
}

}  // namespace hostnpu::ops
