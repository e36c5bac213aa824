#include "runtime/host_launch.h"

#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/race/check.h"
#include "runtime/trace.h"

namespace hostnpu::runtime {

Task host_task(const char* name, std::span<const Operand> operands) {
  if (name == nullptr) return {"a copy", TaskKind::Copy, OperandList(operands)};
  return {keep_name(lock_runtime(), name), TaskKind::Host, OperandList(operands)};
}

void await_turn(void* stream) {
  Lock lock = lock_runtime();
  Stream& target = own_stream(lock, stream);
  refuse_wait_in_capture(target);
  target.await(lock, target.timeline.now);
  note_start_of_host_work();
}

void declare_host_launch(void* stream, const Task& task) {
  const SourceLine* const source = source_of_call();
  Lock lock = lock_runtime();
  await_holds(lock, task.operands);
  Stream& target = own_stream(lock, stream);
  refuse_wait_in_capture(target);
  submit(lock, target, task, source);
}

}  // namespace hostnpu::runtime
