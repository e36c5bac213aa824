// The traces and findings of hostnpu.h.
#include <cstddef>
#include <vector>

#include "api/ascendcl/arguments.h"
#include "api/boundary.h"
#include "hostnpu/hostnpu.h"
#include "runtime/client.h"
#include "runtime/findings.h"
#include "runtime/synchronize.h"
#include "runtime/trace.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

hostnpuOperand to_c(const runtime::Operand& operand) {
  return {operand.address,
          operand.bytes,
          static_cast<aclDataType>(operand.dtype),
          operand.shape.size(),
          operand.shape.data(),
          operand.strides.data(),
          static_cast<hostnpuAccess>(operand.access)};
}

template <class Function>
void check_visitor(Function* visitor) {
  if (visitor == nullptr) fail(Status::InvalidParam, "visitor is null");
}

}  // namespace

aclError hostnpuSetCorrelation(uint64_t correlation) {
  runtime::set_correlation(correlation);
  return ACL_SUCCESS;
}

aclError hostnpuStartTrace(hostnpuTrace** trace) {
  return guarded(__func__, [&] {
    hostnpuTrace*& result = required(trace, "trace");
    result = static_cast<hostnpuTrace*>(runtime::start_trace());
  });
}

aclError hostnpuStopTrace(hostnpuTrace* trace) {
  return guarded(__func__, [&] { runtime::stop_trace(trace); });
}

aclError hostnpuDrainTrace(hostnpuTrace* trace, hostnpuLaunchVisitor visitor, void* context) {
  return guarded(__func__, [&] {
    check_visitor(visitor);
    std::vector<hostnpuOperand> operands;
    for (const auto& traced : runtime::drain_trace(trace)) {
      operands.clear();
      for (const runtime::Operand& operand : traced->operands) operands.push_back(to_c(operand));
      const hostnpuLaunch launch{.name = traced->name,
                                 .route = static_cast<hostnpuRoute>(traced->route),
                                 .device = traced->device,
                                 .stream = traced->stream,
                                 .streamId = traced->stream_id,
                                 .startNs = traced->start_ns,
                                 .durationNs = traced->duration_ns,
                                 .correlation = traced->correlation,
                                 .operandCount = operands.size(),
                                 .operands = operands.data(),
                                 .source = traced->source};
      visitor(&launch, context);
    }
  });
}

aclError hostnpuGetDroppedLaunches(hostnpuTrace* trace, uint64_t* count) {
  return guarded(__func__, [&] { required(count, "count") = runtime::dropped_launches(trace); });
}

aclError hostnpuDestroyTrace(hostnpuTrace* trace) {
  return guarded(__func__, [&] { runtime::destroy_trace(trace); });
}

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
    check_visitor(visitor);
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
