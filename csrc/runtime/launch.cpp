#include "runtime/launch.h"

#include <exception>
#include <utility>

#include "base/error.h"
#include "runtime/binding.h"
#include "runtime/context.h"
#include "runtime/hold.h"
#include "runtime/host_launch.h"
#include "runtime/race/check.h"
#include "runtime/trace.h"

namespace hostnpu::runtime {
namespace {

// When this thread's turn for a host launch began, if a trace was collecting then.
thread_local int64_t turn_start_ns = 0;

Operand workspace_of(const Launch& launch) {
  return {"workspace", launch.workspace, launch.workspace_bytes, DType::UInt8, {},
          {},          Access::Write};
}

// Calls `visit(index, operand)` on the operands and then the workspace, skipping empty ones.
template <class Visit>
void for_each_operand(const Launch& launch, Visit visit) {
  for (size_t index = 0; index < launch.operands.size(); ++index) {
    if (launch.operands[index].bytes != 0) visit(index, launch.operands[index]);
  }
  if (launch.workspace_bytes != 0) visit(launch.operands.size(), workspace_of(launch));
}

void check_reachable(const Lock& lock, const Operand& operand, int home, int device) {
  if (home == device || are_peers(lock, device, home)) return;
  fail(Status::InvalidHandle, operand.name, " is on device ", home, " and the stream on device ",
       device, ", with no peer access between them");
}

void order_accesses(Lock& lock, RaceCheck& races, const Launch& launch, const Binding& binding) {
  if (!races.enabled()) return;
  for_each_operand(launch, [&](size_t index, const Operand& operand) {
    races.check(binding.allocation(index), operand);
  });
  races.refuse_if_strict(lock);
  for_each_operand(launch, [&](size_t index, const Operand& operand) {
    races.record(binding.allocation(index), operand);
  });
}

Progress do_nothing(Lock& /*lock*/, Stream& /*stream*/, Tick /*tick*/) { return Progress::Done; }

struct KernelJob {
  std::string_view name;
  std::shared_ptr<const Work> work;
  Binding binding;  // The operands, then the workspace.
  std::shared_ptr<TracedLaunch> traced{};

  Progress operator()(Lock& lock, Stream& stream, Tick tick) const {
    if (stream.skips(tick)) return Progress::Done;
    try {
      const Unlocked unlocked(lock);
      const auto hosts = binding.hosts();
      if (traced) traced->start_ns = monotonic_ns();
      work->run(hosts.first(hosts.size() - 1), hosts.back());
      if (traced) traced->duration_ns = monotonic_ns() - traced->start_ns;
    } catch (const std::exception& error) {
      stream.set_fault(tick, concat(name, ": ", error.what()));
    }
    return Progress::Done;
  }
};

}  // namespace

void submit(void* stream, const Launch& launch, std::shared_ptr<const Work> work) {
  const SourceLine* const source = source_of_call();
  Lock lock = lock_runtime();
  await_holds(lock, launch.operands);
  Stream& target = stream_for_work(lock, stream);
  KernelJob job{launch.name, std::move(work), Binding(launch.operands.size() + 1)};
  try {
    for_each_operand(launch, [&](size_t index, const Operand& operand) {
      Allocation& memory = resolve_on_device(lock, operand.name, operand.address, operand.bytes);
      check_reachable(lock, operand, memory.device, target.timeline.name.device);
      job.binding.bind(index, &memory, operand.address);
    });
  } catch (const Error& error) {
    target.set_fault(target.timeline.now + 1, concat(launch.name, ": ", error.what()));
    target.enqueue(lock, &do_nothing);
    return;
  }
  RaceCheck races({launch.name, source, &target.timeline});
  order_accesses(lock, races, launch, job.binding);
  if (tracing()) job.traced = trace_launch(lock, launch, Route::Aclnn, target, source);
  target.enqueue(lock, std::move(job));
  races.report(lock);
}

void await_turn(void* stream) {
  Lock lock = lock_runtime();
  Stream& target = own_stream(lock, stream);
  target.await(lock, target.timeline.now);
  turn_start_ns = tracing() ? monotonic_ns() : 0;
}

void declare_host_launch(void* stream, const char* name, std::span<const Operand> operands) {
  const SourceLine* const source = source_of_call();
  const int64_t start_ns = std::exchange(turn_start_ns, 0);
  Lock lock = lock_runtime();
  await_holds(lock, operands);
  Stream& target = own_stream(lock, stream);
  target.check_room();
  const Launch launch{name != nullptr ? std::string_view(keep_name(lock, name)) : "a copy",
                      operands};
  Binding binding(operands.size());
  for_each_operand(launch, [&](size_t index, const Operand& operand) {
    binding.bind(index, &resolve_on_device(lock, operand.name, operand.address, operand.bytes),
                 operand.address);
  });
  RaceCheck races({launch.name, source, &target.timeline});
  order_accesses(lock, races, launch, binding);
  if (name != nullptr && tracing()) {
    const auto traced = trace_launch(lock, launch, Route::Host, target, source);
    if (start_ns != 0) traced->duration_ns = traced->start_ns.exchange(start_ns) - start_ns;
  }
  target.enqueue(lock, &do_nothing);
  races.report(lock);
}

}  // namespace hostnpu::runtime
