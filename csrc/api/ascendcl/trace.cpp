// The traces of hostnpu.h.
#include <vector>

#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/hostnpu.h"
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
    api::check_not_null(visitor, "visitor");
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
