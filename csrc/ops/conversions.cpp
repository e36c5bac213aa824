#include "ops/conversions.h"

#include <cmath>

#include "base/text.h"
#include "kernels/cast.h"
#include "runtime/findings.h"
#include "runtime/settings.h"

namespace hostnpu::ops {
namespace {

// Reconstructed from what the vendor's adapter and its tests convert; the rest is assumed.
constexpr DTypeSet kBesideComplex32{DType::Float16, DType::Float, DType::Complex64};
constexpr CastPath kPaths[] = {
    {dtypes::kFloats, dtypes::kFloat8 | dtypes::kFloat4},
    {dtypes::kFloat8 | dtypes::kFloat4, dtypes::kFloats},
    {kBesideComplex32, dtypes::kComplex32},
    {dtypes::kComplex32, kBesideComplex32},
    {dtypes::kInt32, dtypes::kInt4},
};

// From the vendor's page on aclnnCast, which writes them as open intervals.
constexpr auto kNarrowing = &runtime::FamilyInfo::limits_narrowing_casts;
constexpr auto kThroughInt32 = &runtime::FamilyInfo::casts_through_int32;
constexpr ExactRange kRanges[] = {
    {kNarrowing, dtypes::kInt32, DType::Int8, -2047, 1919},
    {kNarrowing, dtypes::kDouble | dtypes::kComplex, DType::UInt8, 0, HUGE_VAL},
    {kThroughInt32, dtypes::kFloat, DType::Int64, -2147483647, 2147483582},
    {kThroughInt32, dtypes::kFloat, DType::UInt8, -2147483647, 2147483582},
    {kThroughInt32, dtypes::kInt64, DType::Float, -2147483647, 2147483646},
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
    const bool applies = runtime::current_chip().family->*range.applies;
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
