#include "ops/operator.h"

#include <algorithm>

#include "ops/checks.h"

namespace hostnpu::ops {
namespace {

// Every chip can store the other dtypes that it cannot compute in, and some operators only move
// them. So only a list of the vendor's rules those out.
constexpr DTypeSet kNeedChipSupport = dtypes::kBFloat16;

const CardRule* rule_on_formats(const Parameter& parameter, const runtime::FamilyInfo& chips) {
  for (const CardRule& rule : parameter.card) {
    if (rule.formats[0] && rule.chips.contains(chips)) return &rule;
  }
  return nullptr;
}

std::vector<Format> formats_of(const CardRule& rule) {
  std::vector<Format> formats;
  for (const std::optional<Format>& format : rule.formats) {
    if (format) formats.push_back(*format);
  }
  return formats;
}

std::string not_implemented(const Parameter& parameter, DType dtype, const runtime::Chip& chip,
                            DTypeSet among) {
  const DTypeSet accepted =
      among & card_dtypes(parameter, *chip.family) & storable_dtypes(parameter, *chip.family);
  return concat(parameter.name, " not implemented for ", dtype, " on ", chip.soc,
                accepted.empty() ? "" : concat(", should be in dtype support list ", accepted),
                '.');
}

std::string too_many_axes(const Parameter& parameter, size_t rank) {
  return concat(parameter.name, " has ", rank, " dimensions, but cannot be larger than ", kMaxRank,
                " dimensions.");
}

void require_rank(const Parameter& parameter, size_t rank, Range range) {
  if (range.contains(static_cast<int64_t>(rank))) return;
  const std::string has = concat(parameter.name, " has ", rank, " dimensions, but must have ");
  if (range.lowest == range.highest) refuse(has, range.lowest, '.');
  if (rank > kMaxRank && range.highest == kMaxRank) refuse(too_many_axes(parameter, rank));
  refuse(has, "from ", range.lowest, " to ", range.highest, '.');
}

}  // namespace

DTypeSet storable_dtypes(const Parameter& parameter, const runtime::FamilyInfo& chips) {
  const DTypeSet own = parameter.kernel_dtypes;
  return own.contains(DType::Float) ? chips.dtypes : chips.dtypes | (own & dtypes::kInt4);
}

DTypeSet card_dtypes(const Parameter& parameter, const runtime::FamilyInfo& chips) {
  DTypeSet accepted = dtypes::kEvery - (kNeedChipSupport - chips.dtypes);
  for (const CardRule& rule : parameter.card) {
    if (!rule.chips.contains(chips)) continue;
    if (!rule.dtypes.empty()) accepted = accepted & rule.dtypes & storable_dtypes(parameter, chips);
    accepted = accepted - rule.refused;
  }
  return accepted;
}

std::string format_names(const Parameter& parameter, const runtime::FamilyInfo& chips) {
  const CardRule* const rule = rule_on_formats(parameter, chips);
  return rule == nullptr ? "ND" : join(formats_of(*rule));
}

void check_exists(const Operator& op, const runtime::Chip& chip) {
  if (!op.absent_on.contains(*chip.family)) return;
  std::vector<std::string_view> having;
  for (const runtime::FamilyInfo& family : runtime::families()) {
    if (!op.absent_on.contains(family)) having.push_back(family.name);
  }
  refuse(chip.soc, " does not have ", op.name, ". The families that do are ", join(having), '.');
}

void check_dtype(const Parameter& parameter, DType dtype, const runtime::Chip& chip) {
  if (card_dtypes(parameter, *chip.family).contains(dtype)) return;
  constexpr std::string_view kRemedy = " Cast it to one of those.";
  const DTypeSet usual = dtypes::kBase | dtypes::kBFloat16;
  for (const CardRule& rule : parameter.card) {
    const bool breaks =
        rule.dtypes.empty() ? rule.refused.contains(dtype) : !rule.dtypes.contains(dtype);
    if (!rule.finding || !breaks || !rule.chips.contains(*chip.family)) continue;
    refuse(not_implemented(parameter, dtype, chip, usual), kRemedy, " (", rule.source, ')');
  }
  const DTypeSet own = parameter.kernel_dtypes;
  refuse(not_implemented(parameter, dtype, chip, own.empty() ? usual : own), kRemedy);
}

void check_format(const Parameter& parameter, Format format, const runtime::Chip& chip) {
  const CardRule* const rule = rule_on_formats(parameter, *chip.family);
  const auto lists = [&](Format one) {
    return rule == nullptr ? one == Format::ND : std::ranges::count(rule->formats, one) > 0;
  };
  if (lists(format) || (is_plain(format) && lists(Format::ND))) return;
  refuse(parameter.name, " has format ", format, ", but must have format ",
         rule == nullptr ? "ND, or another that is not tiled" : join(formats_of(*rule), " or "),
         '.');
}

void check_rank(const Parameter& parameter, size_t rank, const runtime::Chip& chip) {
  if (rank <= kMaxRank || parameter.ranks.highest < kMaxRank) {
    require_rank(parameter, rank, parameter.ranks);
  }
  for (const CardRule& rule : parameter.card) {
    if (rule.ranks && rule.chips.contains(*chip.family)) require_rank(parameter, rank, *rule.ranks);
  }
}

void check_contiguity(const Parameter& parameter, const Tensor& tensor, const runtime::Chip& chip) {
  for (const CardRule& rule : parameter.card) {
    if (rule.contiguous.contains(tensor.dtype) && rule.chips.contains(*chip.family) &&
        !tensor.is_contiguous()) {
      refuse(parameter.name, " has shape ", tensor.shape, " and strides ", tensor.strides,
             ", but must be contiguous in dtype ", tensor.dtype, '.');
    }
  }
}

void check_value(const Parameter& parameter, int64_t value, const runtime::Chip& chip) {
  for (const CardRule& rule : parameter.card) {
    if (!rule.values || !rule.chips.contains(*chip.family) || rule.values->contains(value))
      continue;
    const auto [lowest, highest] = *rule.values;
    refuse(parameter.name, " is ", value, ", but must be ",
           lowest == highest ? concat(lowest) : concat("from ", lowest, " to ", highest), " on ",
           chip.soc, '.');
  }
}

void lacks_dtype(const Parameter& parameter, DType dtype, const runtime::Chip& chip) {
  lacks(not_implemented(parameter, dtype, chip, parameter.kernel_dtypes));
}

void check_kernel_rank(const Parameter& parameter, size_t rank) {
  if (rank > kMaxRank) lacks(too_many_axes(parameter, rank));
}

}  // namespace hostnpu::ops
