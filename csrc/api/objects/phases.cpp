#include "api/objects/phases.h"

#include <algorithm>

#include "api/boundary.h"
#include "api/objects/aliasing.h"
#include "api/objects/host_route.h"
#include "ops/checks.h"
#include "runtime/deferred_error.h"
#include "runtime/race/check.h"

namespace hostnpu::api {
namespace {

class PlanBody final : public runtime::Body {
 public:
  PlanBody(const Planner planner, const Arguments& given) : plan_(planner(given)) {}

  const ops::Plan& plan() const { return plan_; }
  std::span<const int> copied_inputs() const { return copied_inputs_; }

  // Plans again, with copies in place of these inputs.
  void copy_inputs(std::vector<int> slots, const Planner planner, const Arguments& given,
                   Executor& executor) {
    plan_ = {};
    for (const int slot : slots) {
      const auto bytes = static_cast<int64_t>(executor.task.operands[slot].bytes);
      executor.tensors[slot] = plan_.duplicate(executor.tensors[slot], bytes);
    }
    plan_.append(planner(given));
    copied_inputs_ = std::move(slots);
  }

  runtime::Progress run(runtime::Lock& lock, runtime::Submission& submission) const override {
    const runtime::Unlocked unlocked(lock);
    const auto hosts = submission.memory.hosts();
    ops::Memory(hosts, hosts.back(), plan_.workspace_bytes()).run(plan_);
    return runtime::Progress::Done;
  }

 private:
  ops::Plan plan_;
  std::vector<int> copied_inputs_;
};

// The workspace is fixed by now, so no further input can be copied.
void check_new_addresses(const Executor& executor) {
  const auto& body = static_cast<const PlanBody&>(*executor.task.body);
  for (const int slot : endangered_inputs(executor, body.plan())) {
    if (std::ranges::binary_search(body.copied_inputs(), slot)) continue;
    ops::refuse(executor.task.operands[slot].name,
                " overlaps an output at its new address. Call the first phase with such tensors.");
  }
}

void prepare(Executor& executor, size_t number, const hostnpuArgument* given, Route route) {
  const ops::Operator& op = ops::all_operators()[number];
  const Arguments arguments(op, given, executor, route);
  const Planner planner = route == Route::Kernel ? kPlanners[number] : plan_on_host;
  auto body = std::make_shared<PlanBody>(planner, arguments);
  runtime::Task& task = executor.task;
  for (const int slot : body->plan().only_read_slots()) {
    task.operands[slot].access = runtime::Access::Read;
  }
  for (const int slot : body->plan().ignored_slots()) task.operands[slot].bytes = 0;
  if (std::vector<int> slots = endangered_inputs(executor, body->plan()); !slots.empty()) {
    body->copy_inputs(std::move(slots), planner, arguments, executor);
  }
  for (const auto& [slot, shape] : body->plan().resized()) {
    arguments.descriptor(slot).result_shape = shape;
  }
  task.name = op.name;
  task.kind = runtime::TaskKind::Operator;
  task.on_host_route = route == Route::Host;
  task.planned_at = runtime::has_queue_threads() ? runtime::source_of_call() : nullptr;
  task.workspace_bytes = body->plan().workspace_bytes();
  task.body = std::move(body);
  executor.op = &op;
  executor.repeatable = false;
  executor.has_new_addresses = false;
}

// Our kernel serves a call if it can, and otherwise the host program does.
void prepare(Executor& executor, size_t number, const hostnpuArgument* given) {
  const ops::Operator& op = ops::all_operators()[number];
  if (op.implemented || !op.has_host_program()) {
    try {
      return prepare(executor, number, given, Route::Kernel);
    } catch (const Error& error) {
      const bool is_gap = error.status() == Status::NotImplemented;
      if (!is_gap || !op.has_host_program() || !has_host_module()) throw;
    }
  }
  prepare(executor, number, given, Route::Host);
}

}  // namespace

aclnnStatus first_phase(size_t number, const hostnpuArgument* given, uint64_t* workspace_size,
                        aclOpExecutor** executor) noexcept {
  return guarded(ops::all_operators()[number].first_phase, [&] {
    require_pointer("workspaceSize", workspace_size);
    require_pointer("executor", executor);
    try {
      *executor = executors.create([&](Executor& object) {
        prepare(object, number, given);
        *workspace_size = object.task.workspace_bytes;
      });
    } catch (const Error& error) {
      if (error.status() != Status::NotImplemented) throw;
      fail(error.status(), error.what(), " " HOSTNPU_KERNEL_LIMIT);
    }
  });
}

aclnnStatus second_phase(size_t number, void* workspace, uint64_t workspace_size,
                         aclOpExecutor* executor, aclrtStream stream) noexcept {
  const ops::Operator& op = ops::all_operators()[number];
  return guarded(op.name, [&] {
    Executor& object = executors.get("executor", executor);
    if (object.op != &op) {
      ops::refuse("executor was made by ", object.op->first_phase, ", but must be made by ",
                  op.first_phase, '.');
    }
    const uint64_t needed = object.task.workspace_bytes;
    if (workspace_size < needed) {
      ops::refuse("workspaceSize is ", workspace_size, ", but must be at least ", needed, '.');
    }
    if (needed > 0) {
      require_pointer("workspace", workspace);
      require_aligned("workspace", workspace, DType::Int64);
    }
    if (object.has_new_addresses) check_new_addresses(object);
    if (object.repeatable) {
      // Other threads may be launching it too, each with its own workspace.
      runtime::Task task = object.task;
      task.workspace = workspace;
      runtime::submit(stream, task);
      return;
    }
    object.task.workspace = workspace;
    runtime::submit(stream, object.task);
    executors.destroy("executor", executor);
  });
}

}  // namespace hostnpu::api
