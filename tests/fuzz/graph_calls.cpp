// Graph capture and replay.
#include <iostream>

#include "program.h"

namespace hostnpu::test {
namespace {

int exchange_capture_mode(Program& p) {
  p.at_end([] {
    aclmdlRICaptureMode first = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
    aclmdlRICaptureThreadExchangeMode(&first);
  });
  aclmdlRICaptureMode mode = p.below(4);
  return aclmdlRICaptureThreadExchangeMode(&mode);
}

int print_graph_unseen(Program& p) {
  std::streambuf* const errors = std::cerr.rdbuf(nullptr);
  const int status = aclmdlRIDebugPrint(p.pick(kGraph));
  std::cerr.rdbuf(errors);
  return status;
}

// A whole capture with a task group, which single calls would seldom add up to.
int capture_group(Program& p) {
  const Handle chosen = p.stream();
  if (const int status = aclmdlRICaptureBegin(chosen, p.below(3))) return status;
  aclmdlRICaptureTaskGrpBegin(chosen);
  hostnpuSubmitTask(p.pick(kTask), chosen, 0, nullptr);
  hostnpuLaunchExecutor(p.address(), kHostBytes, p.pick(kExecutor), chosen);
  aclmdlRICaptureTaskGrpEnd(chosen, p.make(kTaskGroup));
  aclrtMemsetAsync(p.address(), SIZE_MAX, 1, p.count(), chosen);
  return aclmdlRICaptureEnd(chosen, p.make(kGraph));
}

}  // namespace

std::vector<Action> graph_actions() {
  return {
      CALL(aclmdlRICaptureBegin(p.stream(), p.below(4))),
      CALL(aclmdlRICaptureGetInfo(p.stream(), p.result(), p.make(kGraph))),
      CALL(aclmdlRICaptureEnd(p.stream(), p.make(kGraph))),
      CALL(exchange_capture_mode(p)),
      CALL(capture_group(p)),
      CALL(aclmdlRICaptureTaskGrpBegin(p.stream())),
      CALL(aclmdlRICaptureTaskGrpEnd(p.stream(), p.make(kTaskGroup))),
      CALL(aclmdlRICaptureTaskUpdateBegin(p.stream(), p.pick(kTaskGroup))),
      CALL(aclmdlRICaptureTaskUpdateEnd(p.stream())),
      CALL(aclmdlRIExecuteAsync(p.pick(kGraph), p.stream())),
      CALL(aclmdlRIExecute(p.pick(kGraph), 0)),
      CALL(aclmdlRIDestroy(p.pick(kGraph))),
      CALL(aclmdlRIGetId(p.pick(kGraph), p.result())),
      CALL(print_graph_unseen(p)),
      CALL(aclmdlRIDebugJsonPrint(p.pick(kGraph), p.path(), p.number())),
      CALL(hostnpuSetGraphPool(p.pick(kGraph), p.below(3))),
  };
}

}  // namespace hostnpu::test
