// The findings of hostnpu.h, and the client that places and words them.
#include "runtime/findings.h"

#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/hostnpu.h"
#include "runtime/client.h"
#include "runtime/synchronize.h"

using namespace hostnpu;
using api::guarded;

aclError hostnpuReportFinding(hostnpuFindingKind kind, const char* message, bool* isNew) {
  return guarded(__func__, [&] {
    api::check_range("kind", kind, HOSTNPU_FINDING_CHIP, HOSTNPU_FINDING_UNTESTED);
    api::check_not_null(message, "message");
    const bool first = runtime::report_finding(static_cast<runtime::FindingKind>(kind), message);
    if (isNew != nullptr) *isNew = first;
  });
}

aclError hostnpuVisitFindings(hostnpuFindingVisitor visitor, void* context, uint64_t* dropped) {
  return guarded(__func__, [&] {
    api::check_not_null(visitor, "visitor");
    runtime::poll_races();
    const runtime::Findings findings = runtime::copy_findings();
    for (const runtime::Finding& kept : findings.kept) {
      const hostnpuFinding finding{static_cast<hostnpuFindingKind>(kept.kind), kept.message.c_str(),
                                   kept.source, kept.count};
      visitor(&finding, context);
    }
    if (dropped != nullptr) *dropped = findings.dropped;
  });
}

aclError hostnpuClearFindings() {
  return guarded(__func__, [] {
    runtime::dismiss_races();
    runtime::clear_findings();
  });
}

aclError hostnpuSetClient(const hostnpuClient* client) {
  return guarded(__func__, [&] {
    const hostnpuClient given = client != nullptr ? *client : hostnpuClient{};
    runtime::set_client(
        {given.sourceLine, given.describe, given.warn, given.orderStreams, given.awaitStream});
  });
}
