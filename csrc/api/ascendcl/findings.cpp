// The findings of hostnpu.h, and the client that places and words them.
#include "runtime/findings.h"

#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/hostnpu.h"
#include "runtime/client.h"
#include "runtime/process.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"
#include "runtime/waits.h"

using namespace hostnpu;
using api::guarded;

namespace {

runtime::FindingKind checked_kind(hostnpuFindingKind kind) {
  api::check_range("kind", kind, HOSTNPU_FINDING_CHIP, HOSTNPU_FINDING_ASSUMED);
  return static_cast<runtime::FindingKind>(kind);
}

void visit_findings(runtime::Findings (*copy)(), hostnpuFindingVisitor visitor, void* context,
                    uint64_t* dropped) {
  api::check_not_null(visitor, "visitor");
  runtime::poll_races();
  const runtime::Findings findings = copy();
  for (const runtime::Finding& kept : findings.kept) {
    const hostnpuFinding finding{static_cast<hostnpuFindingKind>(kept.kind), kept.message.c_str(),
                                 kept.source, kept.count};
    visitor(&finding, context);
  }
  if (dropped != nullptr) *dropped = findings.dropped;
}

}  // namespace

aclError hostnpuReportFinding(hostnpuFindingKind kind, const char* message, bool* isNew) {
  return guarded(__func__, [&] {
    const runtime::FindingKind checked = checked_kind(kind);
    api::check_not_null(message, "message");
    const bool first = runtime::report_finding(checked, message);
    if (isNew != nullptr) *isNew = first;
  });
}

aclError hostnpuVisitFindings(hostnpuFindingVisitor visitor, void* context, uint64_t* dropped) {
  return guarded(__func__,
                 [&] { visit_findings(runtime::copy_findings, visitor, context, dropped); });
}

aclError hostnpuVisitLedger(hostnpuFindingVisitor visitor, void* context, uint64_t* dropped) {
  return guarded(__func__,
                 [&] { visit_findings(runtime::copy_ledger, visitor, context, dropped); });
}

aclError hostnpuStartJournal(const char* path) {
  return guarded(__func__, [&] { runtime::start_journal(&api::required(path, "path")); });
}

// A touch of pinned memory shows only afterwards, so both ends of the block look for them.
aclError hostnpuBeginExpecting(hostnpuFindingKind kind) {
  return guarded(__func__, [&] {
    runtime::poll_races();
    runtime::begin_expecting(checked_kind(kind));
  });
}

aclError hostnpuEndExpecting(hostnpuFindingKind kind) {
  return guarded(__func__, [&] {
    runtime::poll_races();
    runtime::end_expecting(checked_kind(kind));
    if (kind == HOSTNPU_FINDING_RACE) runtime::drop_expected_race(runtime::lock_runtime());
  });
}

aclError hostnpuVisitWaits(hostnpuWaitVisitor visitor, void* context) {
  return guarded(__func__, [&] {
    api::check_not_null(visitor, "visitor");
    for (const auto& [source, count] : runtime::copy_waits()) visitor(source, count, context);
  });
}

aclError hostnpuSynchronizeUncounted(aclrtStream stream) {
  return guarded(__func__, [&] { runtime::synchronize_stream(stream, {}); });
}

aclError hostnpuTakeUnraisedError() { return guarded(__func__, runtime::throw_unraised_error); }

aclError hostnpuOrderFinishedWork() { return guarded(__func__, runtime::order_finished_work); }

bool hostnpuEndsCleanly() { return runtime::ends_cleanly(); }

aclError hostnpuSetWaitHooks(void* (*before)(), void (*after)(void*)) {
  return guarded(__func__, [&] {
    api::check_not_null(before, "before");
    api::check_not_null(after, "after");
    runtime::wait_hooks = {before, after};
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
