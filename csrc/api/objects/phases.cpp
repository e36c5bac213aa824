#include "api/objects/phases.h"

#include "api/boundary.h"
#include "ops/checks.h"

namespace hostnpu::api {
namespace {

class PlanBody final : public runtime::Body {
 public:
  PlanBody(const Planner planner, const Arguments& given) : plan_(planner(given)) {}

  const ops::Plan& plan() const { return plan_; }

  runtime::Progress run(runtime::Lock& lock, runtime::Submission& submission) const override {
    const runtime::Unlocked unlocked(lock);
    const auto hosts = submission.memory.hosts();
    ops::Memory(hosts, hosts.back(), plan_.workspace_bytes()).run(plan_);
    return runtime::Progress::Done;
  }

 private:
  ops::Plan plan_;
};

void prepare(Executor& executor, size_t number, const hostnpuArgument* given) {
  const ops::Operator& op = ops::all_operators()[number];
  const Arguments arguments(op, given, executor);
  auto body = std::make_shared<PlanBody>(kPlanners[number], arguments);
  runtime::Task& task = executor.task;
  for (const int slot : body->plan().only_read_slots()) {
    task.operands[slot].access = runtime::Access::Read;
  }
  for (const auto& [slot, shape] : body->plan().resized()) {
    arguments.descriptor(slot).result_shape = shape;
  }
  task.name = op.name;
  task.kind = runtime::TaskKind::Operator;
  task.workspace_bytes = body->plan().workspace_bytes();
  task.body = std::move(body);
  executor.op = &op;
  executor.repeatable = false;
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
