#include <vector>

#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/operators.h"
#include "ops/operator.h"

using namespace hostnpu;

namespace {

void visit_row(const ops::Operator& op, const runtime::FamilyInfo& chips,
               hostnpuOperatorVisitor visitor, void* context) {
  const bool exists = op.exists_on(chips);
  std::vector<hostnpuParameter> parameters;
  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the names are whole literals.
  for (const ops::Parameter& parameter : op.parameters) {
    const DTypeSet accepted = exists ? parameter.dtypes & chips.dtypes : DTypeSet{};
    parameters.push_back(
        {parameter.name.data(), parameter.c_type, parameter.access != runtime::Access::Write,
         parameter.access != runtime::Access::Read, parameter.optional, accepted.mask(),
         (accepted & parameter.contiguous).mask(), parameter.min_rank, parameter.max_rank});
  }
  const hostnpuOperator row{
      op.name,           op.family,        op.header,
      op.summary,        op.assumed,       op.takes_images ? "NCHW, NHWC" : "ND",
      chips.name.data(), exists,           op.documented,
      parameters.size(), parameters.data()};
  // NOLINTEND(bugprone-suspicious-stringview-data-usage)
  visitor(&row, context);
}

}  // namespace

aclnnStatus hostnpuVisitOperators(hostnpuOperatorVisitor visitor, void* context) {
  return api::guarded(__func__, [&] {
    api::require_pointer("visitor", visitor);
    for (const ops::Operator* op : ops::all_operators()) {
      for (const auto& chips : runtime::families()) visit_row(*op, chips, visitor, context);
    }
  });
}
