#include "runtime/task.h"

#include <exception>
#include <utility>

#include "base/error.h"
#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/dry.h"
#include "runtime/race/check.h"
#include "runtime/trace.h"
#include "runtime/value_log.h"

namespace hostnpu::runtime {
namespace {

// Calls `visit(index, operand)` on the operands and then the workspace, skipping empty ones.
template <class Visit>
void for_each_operand(const Task& task, Visit visit) {
  for (size_t index = 0; index < task.operands.size(); ++index) {
    if (task.operands[index].bytes != 0) visit(index, task.operands[index]);
  }
  if (task.workspace_bytes == 0) return;
  visit(
      task.operands.size(),
      Operand{
          "workspace", task.workspace, task.workspace_bytes, DType::UInt8, {}, {}, Access::Write});
}

void check_reachable(const Lock& lock, const Operand& operand, int home, int device) {
  if (home == device || are_peers(lock, device, home)) return;
  fail(Status::InvalidHandle, operand.name, " is on device ", home, " and the stream on device ",
       device, ", with no peer access between them");
}

void bind_operands(const Lock& lock, const Task& task, Submission& submission) {
  for_each_operand(task, [&](size_t index, const Operand& operand) {
    Allocation* const memory =
        task.kind == TaskKind::Copy
            ? resolve(lock, operand.name, operand.address, operand.bytes)
            : &resolve_on_device(lock, operand.name, operand.address, operand.bytes);
    if (task.kind == TaskKind::Operator) {
      check_reachable(lock, operand, memory->device, submission.stream.timeline.name.device);
    }
    submission.memory.bind(index, memory, operand.address);
  });
}

Status fault_status(const std::exception& error) {
  const auto* const own = dynamic_cast<const Error*>(&error);
  const Status status = own != nullptr ? own->status() : Status::KernelFault;
  return status == Status::AiCoreFault || status == Status::AiCpuFault ? status
                                                                       : Status::KernelFault;
}

// The caller has long returned, so in strict mode a race is a fault of the stream.
template <class ForEach>
void check_on_arrival(Lock& lock, const Submission& submission, std::string_view name,
                      const ForEach& for_each_access) {
  RaceCheck races({name, submission.source, &submission.stream.timeline, submission.tick});
  for_each_access([&](const auto& memory, const auto& operand) { races.check(memory, operand); });
  for_each_access([&](const auto& memory, const auto& operand) { races.record(memory, operand); });
  if (const auto error = races.strict_error()) {
    submission.stream.set_fault(submission.tick, *error, Status::Race);
  }
  races.report(lock);
}

void check_on_arrival(Lock& lock, const Submission& submission, const Task& task) {
  check_on_arrival(lock, submission, task.name, [&](const auto& visit) {
    for_each_operand(task, [&](size_t index, const Operand& operand) {
      visit(submission.memory.allocation(index), operand);
    });
  });
}

bool is_launch(const Task& task) {
  return task.kind == TaskKind::Operator || task.kind == TaskKind::Host;
}

// What the stream's queue keeps of a task.
struct Job {
  std::string_view name;
  std::shared_ptr<const Body> body;
  bool skippable;
  Submission submission;
  std::shared_ptr<TracedLaunch> traced{};
  std::shared_ptr<const OperandList> logged{};
  std::unique_ptr<const Task> unchecked{};
  std::unique_ptr<const DrySubmission> dry{};

  void decide_in_dry_run(const Task& task, Mode mode) {
    if (!is_dry() || task.kind == TaskKind::Control) return;
    dry = std::make_unique<DrySubmission>(task, submission.memory, mode == Mode::SkipBody);
    // Other ranks wait for a collective, so it always runs. It leaves out what is large itself.
    if (!task.holds_memory) submission.knowledge = dry->knowledge();
  }

  Progress run_body(Lock& lock) {
    if (submission.knowledge != Knowledge::Unknown) return body->run(lock, submission);
    body->skip(lock, submission);
    return Progress::Done;
  }

  void observe(const Lock& lock, const Task& task) {
    if (!is_launch(task)) return;
    if (tracing()) traced = trace_launch(lock, task, submission.stream, submission.source);
    if (logs_values(lock) && !task.holds_memory && !dry) {
      logged = std::make_shared<OperandList>(task.operands);
    }
  }

  Progress operator()(Lock& lock, Stream& stream, Tick tick) {
    if (unchecked) check_on_arrival(lock, submission, *unchecked);
    Progress progress = Progress::Done;
    if (body && !(skippable && stream.skips(tick))) {
      if (traced) traced->start_ns = monotonic_ns();
      try {
        progress = run_body(lock);
      } catch (const std::exception& error) {
        submission.fail(concat(name, ": ", error.what()), fault_status(error));
      }
      if (dry) dry->write_placeholders();
      if (traced) traced->duration_ns = monotonic_ns() - traced->start_ns;
    }
    if (logged) log_values(lock, name, submission.source, *logged, submission.memory.hosts());
    submission.hold = {};  // Unless the body has handed it over, nobody else would release it.
    return progress;
  }
};

}  // namespace

void Submission::fail(std::string message, Status status) const {
  if (knowledge == Knowledge::Known) stream.set_fault(tick, std::move(message), status);
}

Submitted submit(Lock& lock, Stream& stream, const Task& task, const SourceLine* source,
                 Mode mode) {
  if (stream.records()) return {0, record_task(lock, stream, task, source, mode)};
  stream.await_room(lock, /*will_free=*/any_hold());
  const bool skippable = task.kind != TaskKind::Control;
  Job job{task.name, skippable && mode == Mode::SkipBody ? nullptr : task.body, skippable,
          Submission{stream, source, Binding(task.operands.size() + 1)}};
  Submission& submission = job.submission;
  try {
    bind_operands(lock, task, submission);
  } catch (const Error& error) {
    if (task.kind != TaskKind::Operator) throw;
    const Tick tick = stream.timeline.now + 1;
    stream.set_fault(tick, concat(task.name, ": ", error.what()));
    stream.enqueue(lock, [](Lock&, Stream&, Tick) { return Progress::Done; });
    return {tick, nullptr};
  }

  RaceCheck races({task.name, source, &stream.timeline});
  const bool late = stream.checks_late();
  const bool checks_now = races.enabled() && !late;
  if (checks_now) {
    for_each_operand(task, [&](size_t index, const Operand& operand) {
      races.check(submission.memory.allocation(index), operand);
    });
    races.refuse_if_strict(lock);
  }
  if (any_hold()) {
    for_each_operand(task, [&](size_t, const Operand& operand) {
      block_for_holds(lock, stream, {&operand, 1});
    });
    if (races.found()) block_for_other_streams(lock, stream);
  }

  const Tick tick = submission.tick = stream.timeline.now + 1;
  if (task.body) task.body->accept(lock, submission);
  if (late || task.checks_late) stream.late_until = tick;
  if (checks_now) {
    for_each_operand(task, [&](size_t index, const Operand& operand) {
      races.record(submission.memory.allocation(index), operand);
    });
  } else if (races.enabled() && task.kind != TaskKind::Control) {
    job.unchecked = std::make_unique<Task>(task);
  }
  job.decide_in_dry_run(task, mode);
  job.observe(lock, task);
  if (task.holds_memory) submission.hold = hold_for_task(lock, task.operands);
  void* const hold = submission.hold.get();
  stream.enqueue(lock, std::move(job));
  races.report(lock);
  return {tick, hold};
}

Submitted submit(void* stream, const Task& task, Mode mode) {
  const SourceLine* const source = source_of_call();
  Lock lock = lock_runtime();
  await_holds(lock, task.operands, Holds::OfCallers);
  return submit(lock, stream_for_work(lock, stream), task,
                source != nullptr ? source : task.planned_at, mode);
}

void run_within(Lock& lock, const Submission& outer, const Task& task, const SourceLine* source) {
  Job job{task.name, task.body, /*skippable=*/true,
          Submission{outer.stream, source, Binding(task.operands.size() + 1), outer.tick}};
  try {
    bind_operands(lock, task, job.submission);
    if (task.body) task.body->accept(lock, job.submission);
  } catch (const Error& error) {
    return outer.stream.set_fault(outer.tick, concat(task.name, ": ", error.what()));
  }
  check_on_arrival(lock, job.submission, task);
  job.decide_in_dry_run(task, Mode::Run);
  job.observe(lock, task);
  job(lock, outer.stream, outer.tick);
}

void declare_accesses(Lock& lock, const Submission& submission, std::string_view name,
                      std::span<const Operand> operands) {
  check_on_arrival(lock, submission, name, [&](const auto& visit) {
    for (const Operand& operand : operands) {
      if (operand.bytes == 0) continue;
      visit(AllocationRef(&resolve_on_device(lock, operand.name, operand.address, operand.bytes)),
            operand);
    }
  });
}

bool would_wait(void* stream, std::span<const Operand> operands) {
  Lock lock = lock_runtime();
  Stream& target = stream_for_work(lock, stream);
  if (target.blocked() || target.records()) return true;
  note_start_of_host_work();
  if (!any_hold()) return false;
  RaceCheck races({"", nullptr, &target.timeline});
  for (const Operand& operand : operands) {
    if (operand.bytes == 0) continue;
    races.check(AllocationRef(resolve(lock, operand.name, operand.address, operand.bytes)),
                operand);
  }
  return races.found() || is_held(lock, operands);
}

}  // namespace hostnpu::runtime
