#include "torch/client/trace.h"

#include <span>

#include "torch/client/status.h"

namespace hostnpu::backend {
namespace {

void append(const hostnpuLaunch* launch, void* context) {
  TracedLaunch copy{launch->name,    launch->route,      launch->device,      launch->streamId,
                    launch->startNs, launch->durationNs, launch->correlation, {}};
  for (const hostnpuOperand& operand : std::span(launch->operands, launch->operandCount)) {
    copy.operands.push_back({operand.dtype, {operand.shape, operand.shape + operand.rank}});
  }
  static_cast<std::vector<TracedLaunch>*>(context)->push_back(std::move(copy));
}

}  // namespace

Trace::Trace() {
  hostnpuTrace* started = nullptr;
  check(hostnpuStartTrace(&started), "hostnpuStartTrace");
  handle_.reset(started);
}

void Trace::stop() { check(hostnpuStopTrace(handle_.get()), "hostnpuStopTrace"); }

uint64_t Trace::dropped() const {
  uint64_t count = 0;
  check(hostnpuGetDroppedLaunches(handle_.get(), &count), "hostnpuGetDroppedLaunches");
  return count;
}

std::vector<TracedLaunch> Trace::drain() {
  std::vector<TracedLaunch> launches;
  check(hostnpuDrainTrace(handle_.get(), append, &launches), "hostnpuDrainTrace");
  return launches;
}

}  // namespace hostnpu::backend
