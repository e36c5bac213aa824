#include "hostnpu/conversions.h"

#include "api/arguments.h"
#include "api/boundary.h"
#include "ops/conversions.h"

using namespace hostnpu;

aclnnStatus hostnpuVisitCastPaths(hostnpuCastPathVisitor visitor, void* context) {
  return api::guarded(__func__, [&] {
    api::require_pointer("visitor", visitor);
    for (const ops::CastPath& path : ops::low_precision_paths()) {
      visitor(path.from.mask(), path.to.mask(), context);
    }
  });
}

aclnnStatus hostnpuVisitExactRanges(hostnpuExactRangeVisitor visitor, void* context) {
  return api::guarded(__func__, [&] {
    api::require_pointer("visitor", visitor);
    for (const ops::ExactRange& range : ops::exact_ranges()) {
      for (const runtime::FamilyInfo& chips : runtime::families()) {
        if (!(chips.*range.applies)) continue;
        visitor(std::string(chips.name).c_str(), range.from.mask(), DTypeSet{range.to}.mask(),
                range.lowest, range.highest, context);
      }
    }
  });
}
