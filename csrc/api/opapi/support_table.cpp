#include <algorithm>
#include <mutex>
#include <set>
#include <vector>

#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/operators.h"
#include "ops/operator.h"

using namespace hostnpu;

namespace {

// A row's strings are static, but these are put together from its rules.
const char* kept(std::string text) {
  static auto& texts = *new std::set<std::string>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return texts.insert(std::move(text)).first->c_str();
}

hostnpuParameter describe(const ops::Parameter& parameter, const runtime::FamilyInfo& chips,
                          bool exists) {
  const DTypeSet accepted = exists ? parameter.kernel_dtypes & ops::card_dtypes(parameter, chips) &
                                         ops::storable_dtypes(parameter, chips)
                                   : DTypeSet{};
  DTypeSet contiguous;
  ops::Range ranks = parameter.ranks;
  for (const ops::CardRule& rule : parameter.card) {
    if (!rule.chips.contains(chips)) continue;
    contiguous = contiguous | rule.contiguous;
    const ops::Range asked = rule.ranks.value_or(ranks);
    ranks = {std::max(ranks.lowest, asked.lowest), std::min(ranks.highest, asked.highest)};
  }
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the name is a whole literal.
  return {parameter.name.data(),
          parameter.c_type,
          parameter.access != runtime::Access::Write,
          parameter.access != runtime::Access::Read,
          parameter.optional,
          accepted.mask(),
          (accepted & contiguous).mask(),
          static_cast<int32_t>(ranks.lowest),
          static_cast<int32_t>(ranks.highest)};
}

void visit_row(const ops::Operator& op, const runtime::FamilyInfo& chips,
               hostnpuOperatorVisitor visitor, void* context) {
  const bool exists = !op.absent_on.contains(chips);
  std::vector<hostnpuParameter> parameters;
  std::vector<hostnpuParameterKind> kinds;
  std::vector<hostnpuRefusal> refusals;
  std::set<std::string_view> sources;
  bool documented = false;
  for (const ops::Parameter& parameter : op.parameters) {
    for (const ops::CardRule& rule : parameter.card) {
      if (!rule.chips.contains(chips)) continue;
      const DTypeSet refused = rule.dtypes.empty() ? rule.refused : dtypes::kEvery - rule.dtypes;
      if (rule.finding) refusals.push_back({parameters.size(), refused.mask(), rule.source});
      documented |= parameters.empty() && !rule.dtypes.empty() && !rule.finding;
      sources.insert(rule.source);
    }
    parameters.push_back(describe(parameter, chips, exists));
    kinds.push_back(static_cast<hostnpuParameterKind>(parameter.kind));
  }
  const char* const source = !exists           ? op.absence_source
                             : sources.empty() ? ""
                                               : kept(join(sources, "; "));
  const hostnpuOperator row{.name = op.name,
                            .family = op.topic,
                            .header = op.header,
                            .summary = op.summary,
                            .assumed = op.assumed,
                            .formats = kept(ops::format_names(op.parameters[0], chips)),
                            // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a literal.
                            .chips = chips.name.data(),
                            .exists = exists,
                            .documented = documented,
                            .parameterCount = parameters.size(),
                            .parameters = parameters.data(),
                            .kinds = kinds.data(),
                            .implemented = op.implemented,
                            .aten = op.aten,
                            .sources = source,
                            .refusalCount = refusals.size(),
                            .refusals = refusals.data(),
                            .host = op.host,
                            .exported = op.exported};
  visitor(&row, context);
}

}  // namespace

aclnnStatus hostnpuVisitOperators(hostnpuOperatorVisitor visitor, void* context) {
  return api::guarded(__func__, [&] {
    api::require_pointer("visitor", visitor);
    for (const ops::Operator& op : ops::all_operators()) {
      for (const auto& chips : runtime::families()) visit_row(op, chips, visitor, context);
    }
  });
}
