// The functions of hostnpu's own, which a card does not have.
#include <cstring>

#include "hostnpu/chips.h"
#include "hostnpu/dry.h"
#include "hostnpu/memory.h"
#include "hostnpu/numerics.h"
#include "program.h"

namespace hostnpu::test {
namespace {

// A hold that outlived this call would block the program for good.
int hold_memory(Program& p) {
  hostnpuHold* hold = nullptr;
  if (const int status = hostnpuHoldMemory(p.operands(), p.operand_count(), &hold)) return status;
  if (p.choices().one_in(2)) aclrtFree(p.address());
  return hostnpuReleaseHold(hold);
}

// The leak check finds a context that is never released.
struct TaskContext {
  aclError status;
  hostnpuOperand found;
};

int create_task(Program& p) {
  const auto body = [](void* context, hostnpuTaskRun* run) {
    const auto& [status, found] = *static_cast<TaskContext*>(context);
    hostnpuDeclareAccesses(&found, 1);
    if (status == ACL_SUCCESS && run->hold != nullptr) hostnpuReleaseHold(run->hold);
    return status;
  };
  const auto release = [](void* context) { delete static_cast<TaskContext*>(context); };
  auto* const context =
      new TaskContext{p.choices().one_in(4) ? ACL_ERROR_INVALID_PARAM : ACL_SUCCESS,
                      {p.address(), p.count(), ACL_UINT8, 0, nullptr, nullptr, p.below(4)}};
  // A dry run chooses its placeholders by the name.
  const hostnpuTaskInfo info{p.text({"aten::f", "aten::topk", "aten::all"}),
                             p.operands(),
                             p.operand_count(),
                             body,
                             context,
                             release,
                             p.choices().one_in(4)};
  const int status = hostnpuCreateTask(&info, p.make<hostnpuTask>(kTask));
  if (status != ACL_SUCCESS) release(context);
  return status;
}

int begin_expecting(Program& p) {
  const hostnpuFindingKind kind = p.number();
  p.at_end([kind] { hostnpuEndExpecting(kind); });
  return hostnpuBeginExpecting(kind);
}

// An end that is not clean would change the fuzzer's own exit status.
void end_cleanly() {
  while (hostnpuTakeUnraisedError() != ACL_SUCCESS) continue;
  expect(hostnpuEndsCleanly());
}

// It reads the caller's memory as it is described, so that must exist and be small.
int handle_overflow(Program& p) {
  const Axes axes = p.axes();
  std::memset(p.host(), p.below(256), kHostBytes);
  const hostnpuOperand operand{p.host(),          p.count(),           p.dtype(), axes.rank,
                               axes.shape.data(), axes.strides.data(), p.below(4)};
  return hostnpuHandleOverflow(p.text({"aten::f"}), &operand, 1);
}

}  // namespace

std::vector<Action> client_actions() {
  return {
      CALL(hostnpuGetHostPointer(p.pick(kMemory), p.number(), p.result())),
      WAIT(hostnpuAwaitTurn(p.stream())),
      CALL(hostnpuDeclareHostLaunch(p.text({"aten::f"}), p.operands(), p.operand_count(),
                                    p.stream())),
      CALL(hold_memory(p)),
      CALL(hostnpuDeclareHostLaunchOnParts("aten::f", p.operands(), p.operand_count(), p.number(),
                                           p.stream())),
      ONLY_CALL(hostnpuAnyHold()),
      WAIT(hostnpuAwaitHolds(p.operands(), p.operand_count())),
      CALL(hostnpuWouldWait(p.operands(), p.operand_count(), p.stream(), p.result())),

      CALL(create_task(p)),
      CALL(hostnpuSubmitTask(p.pick(kTask), p.stream(), p.below(5), p.make<hostnpuHold>(kHold))),
      CALL(hostnpuDestroyTask(p.pick(kTask))),
      CALL(hostnpuDeclareAccesses(p.operands(), p.operand_count())),
      CALL(hostnpuStreamWaitHold(p.stream(), p.pick(kHold))),

      CALL(hostnpuMallocUncharged(p.make(kMemory), p.size())),
      CALL(hostnpuCharge(p.address(), p.size(), p.below(2))),
      CALL(hostnpuDischarge(p.address(), p.size())),
      CALL(hostnpuNoteFree(p.address(), p.number(), p.stream(), p.below(3))),
      CALL(hostnpuRetireAccesses(p.address(), p.number(), p.event(), p.result())),
      CALL(hostnpuSetPinnedExtent(p.address(), p.number())),

      CALL(hostnpuSetCorrelation(p.number())),
      CALL(hostnpuStartTrace(p.make<hostnpuTrace>(kTrace))),
      CALL(hostnpuStopTrace(p.pick(kTrace))),
      CALL(hostnpuDrainTrace(
          p.pick(kTrace), [](const hostnpuLaunch*, void*) {}, nullptr)),
      CALL(hostnpuDestroyTrace(p.pick(kTrace))),
      CALL(hostnpuGetDroppedLaunches(p.pick(kTrace), p.result())),

      CALL(hostnpuReportFinding(p.number(), "a finding", p.result())),
      CALL(hostnpuVisitFindings([](const hostnpuFinding*, void*) {}, nullptr, p.result())),
      CALL(hostnpuClearFindings()),
      CALL(hostnpuVisitLedger([](const hostnpuFinding*, void*) {}, nullptr, p.result())),
      CALL(hostnpuStartJournal(p.path())),
      CALL(begin_expecting(p)),
      CALL(hostnpuEndExpecting(p.number())),
      CALL(hostnpuVisitWaits([](const hostnpuSourceLine*, uint64_t, void*) {}, nullptr)),
      WAIT(hostnpuSynchronizeUncounted(p.stream())),
      CALL(hostnpuTakeUnraisedError()),
      CALL(hostnpuOrderFinishedWork()),
      ONLY_CALL(end_cleanly()),

      CALL(hostnpuIsDryRun(p.result())),
      ONLY_CALL(hostnpuIsSmall(p.number(), p.number())),
      CALL(hostnpuForesee(p.operands(), p.operand_count(), p.result())),
      CALL(hostnpuGuessValues(p.operands(), p.operand_count())),
      CALL(hostnpuReportPlaceholder()),
      ONLY_CALL(hostnpuCurrentSourceLine()),
      CALL(hostnpuMemcpy(p.any_address(), p.any_address(), p.count(), p.dtype())),
      WAIT(hostnpuMemcpyAsync(p.any_address(), p.any_address(), p.count(), p.dtype(), p.stream())),

      CALL(hostnpuUsesCardNumerics(p.result())),
      CALL(hostnpuSaturates(p.result())),
      CALL(hostnpuGetOverflowFlag(p.result())),
      CALL(hostnpuClearOverflowFlag()),
      CALL(handle_overflow(p)),
      CALL(hostnpuStartValueLog(p.path())),

      CALL(hostnpuGetInfo(p.result())),
      ONLY_CALL(hostnpuGetDataTypeName(p.number())),
      CALL(hostnpuFindChip(p.text({"A3", "ascend310p3"}), p.result(), p.result())),
      CALL(hostnpuSimulatesChip(p.text({"A2", "950"}), p.result())),
      CALL(hostnpuGetPhysicalDevice(p.number(), p.result())),
      CALL(hostnpuGetChipTraits(p.result())),
  };
}

}  // namespace hostnpu::test
