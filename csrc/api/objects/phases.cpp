#include "api/objects/phases.h"

#include <algorithm>

#include "api/boundary.h"
#include "api/objects/aliasing.h"
#include "api/objects/host_route.h"
#include "api/objects/limits.h"
#include "api/objects/plan_key.h"
#include "ops/checks.h"
#include "ops/narrowing.h"
#include "runtime/deferred_error.h"
#include "runtime/overflow.h"
#include "runtime/race/check.h"

namespace hostnpu::api {
namespace {

class PlanBody final : public runtime::Body {
 public:
  explicit PlanBody(ops::Plan plan) : plan_(std::move(plan)) {}

  const ops::Plan& plan() const { return plan_; }
  std::span<const int> copied_inputs() const { return copied_inputs_; }

  // Plans again, with copies in place of these inputs, and of those that the chip narrows.
  void replace_inputs(std::vector<int> slots, std::optional<int64_t> cube_math_type,
                      const Planner planner, const Arguments& given, Executor& executor) {
    plan_ = {};
    for (const int slot : slots) {
      const auto bytes = static_cast<int64_t>(executor.task.operands[slot].bytes);
      executor.tensors[slot] = plan_.duplicate(executor.tensors[slot], bytes);
    }
    const ops::Operator& op = given.op();
    for (size_t index = 0; cube_math_type && index < op.parameters.size(); ++index) {
      if (!op.parameters[index].narrows) continue;
      ops::Tensor& operand = executor.tensors[executor.first_slots[index]];
      operand = ops::narrowed(plan_, operand, *cube_math_type, op.name);
    }
    plan_.append(planner(given));
    copied_inputs_ = std::move(slots);
  }

  void skip_steps() { skips_steps_ = true; }
  void watch_overflow(const runtime::Task& task) { watched_ = {task.name, task.operands}; }

  runtime::Progress run(runtime::Lock& lock, runtime::Submission& submission) const override {
    if (skips_steps_) return runtime::Progress::Done;
    const runtime::Unlocked unlocked(lock);
    const auto hosts = submission.memory.hosts();
    ops::Memory(hosts, hosts.back(), plan_.workspace_bytes()).run(plan_);
    if (watched_) runtime::handle_overflow(watched_->first, watched_->second, hosts);
    return runtime::Progress::Done;
  }

 private:
  ops::Plan plan_;
  bool skips_steps_ = false;
  std::vector<int> copied_inputs_;
  std::optional<std::pair<std::string_view, runtime::OperandList>> watched_;
};

// That of the call, if the chip then narrows some operands.
std::optional<int64_t> narrowing_type(const Arguments& given) {
  const std::span<const ops::Parameter> all = given.op().parameters;
  if (std::ranges::none_of(all, &ops::Parameter::narrows)) return std::nullopt;
  const auto index = std::ranges::find(all, "cubeMathType", &ops::Parameter::name) - all.begin();
  const int64_t type = given.integer(static_cast<int>(index));
  return ops::may_narrow(type) ? std::optional(type) : std::nullopt;
}

bool can_overflow(const ops::Operator& op, const runtime::OperandList& operands) {
  if (!op.moves) return true;
  const auto is_float = [](const auto& each) {
    return category_of(each.dtype) == Category::Floating;
  };
  const auto* const first = std::ranges::find_if(operands, is_float);
  return std::ranges::any_of(
      operands, [&](const auto& each) { return is_float(each) && each.dtype != first->dtype; });
}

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
  auto [breaks_limit, fault] = apply_limits(number, arguments);
  auto body = std::make_shared<PlanBody>(fault ? std::move(*fault) : planner(arguments));
  runtime::Task& task = executor.task;
  for (const int slot : body->plan().only_read_slots()) {
    task.operands[slot].access = runtime::Access::Read;
  }
  for (const int slot : body->plan().ignored_slots()) task.operands[slot].bytes = 0;
  std::vector<int> slots = endangered_inputs(executor, body->plan());
  const std::optional<int64_t> cube_math_type = narrowing_type(arguments);
  if (!fault && (!slots.empty() || cube_math_type)) {
    body->replace_inputs(std::move(slots), cube_math_type, planner, arguments, executor);
  }
  for (const auto& [slot, shape] : body->plan().resized()) {
    arguments.descriptor(slot).result_shape = shape;
  }
  // Empty tensors can still have billions of rows, which a kernel would visit one by one.
  const auto is_empty = [](const runtime::Operand& operand) { return operand.bytes == 0; };
  if (route == Route::Kernel && !fault && body->plan().resized().empty() &&
      std::ranges::all_of(task.operands, is_empty)) {
    body->skip_steps();
  }
  task.name = op.name;
  task.kind = runtime::TaskKind::Operator;
  task.on_host_route = route == Route::Host;
  task.workspace_bytes = body->plan().workspace_bytes();
  if (runtime::saturates() && can_overflow(op, task.operands)) body->watch_overflow(task);
  const bool is_reusable =
      !breaks_limit && body->copied_inputs().empty() && body->plan().resized().empty();
  executor.reusable_under = is_reusable ? std::optional(Conditions::now()) : std::nullopt;
  task.body = std::move(body);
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

// Gives each operand the tensorData `data_of(slot)`. False if the plan does not suit those.
template <class DataOf>
bool relocate(Executor& executor, const DataOf& data_of) {
  try {
    for (size_t slot = 0; slot < executor.task.operands.size(); ++slot) {
      executor.place(slot, data_of(slot));
    }
    const auto& body = static_cast<const PlanBody&>(*executor.task.body);
    return outputs_lie_apart(executor) || endangered_inputs(executor, body.plan()).empty();
  } catch (const Error&) {
    return false;  // A first phase will refuse them in its own words.
  }
}

bool reuse(const runtime::Task& known, Executor& executor) {
  runtime::Task& task = executor.task;
  task.name = known.name;
  task.kind = known.kind;
  task.body = known.body;
  task.workspace_bytes = known.workspace_bytes;
  task.on_host_route = known.on_host_route;
  task.operands.clear();
  for (const runtime::Operand& operand : known.operands) task.operands.push_back(operand);
  executor.first_bytes.clear();
  for (const TensorObject* tensor : executor.descriptors) {
    executor.first_bytes.push_back(tensor->offset * bits_of(tensor->dtype) / 8);
  }
  return relocate(executor, [&](size_t slot) { return executor.descriptors[slot]->data; });
}

void look_up_or_prepare(Executor& executor, size_t number, const hostnpuArgument* given) {
  bridge::CallKey key;
  describe_call(ops::all_operators()[number], given, executor, key);
  const Conditions conditions = Conditions::now();
  key.add_address(conditions.settings);
  key.add(conditions.saturates ? 1 : 0);
  auto* const cache = key.is_complete() ? bridge::CallCache<runtime::Task>::of_thread() : nullptr;
  const runtime::Task* const known = cache != nullptr ? cache->find(key) : nullptr;
  if (known != nullptr && reuse(*known, executor)) {
    executor.reusable_under = conditions;
    return;
  }
  prepare(executor, number, given);
  if (cache != nullptr && executor.reusable_under == conditions) cache->keep(key, executor.task);
}

void check_workspace(const Executor& executor, const void* workspace, uint64_t size) {
  const uint64_t needed = executor.task.workspace_bytes;
  if (size < needed) {
    ops::refuse("workspaceSize is ", size, ", but must be at least ", needed, '.');
  }
  if (needed > 0) {
    require_pointer("workspace", workspace);
    require_aligned("workspace", workspace, DType::Int64);
  }
}

}  // namespace

aclnnStatus first_phase(size_t number, const hostnpuArgument* given, uint64_t* workspace_size,
                        aclOpExecutor** executor) noexcept {
  return guarded(ops::all_operators()[number].first_phase, [&] {
    require_pointer("workspaceSize", workspace_size);
    require_pointer("executor", executor);
    try {
      *executor = executors.create([&](Executor& object) {
        look_up_or_prepare(object, number, given);
        object.op = &ops::all_operators()[number];
        object.repeatable = false;
        object.has_new_addresses = false;
        object.task.planned_at = runtime::has_queue_threads() ? runtime::source_of_call() : nullptr;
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
    check_workspace(object, workspace, workspace_size);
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

bool relaunch(Executor& executor, std::span<const void* const> data, void* workspace,
              uint64_t workspace_size, aclrtStream stream) {
  runtime::Task& task = executor.task;
  if (data.size() != task.operands.size()) {
    ops::refuse("count is ", data.size(), ", but the executor has ", task.operands.size(),
                " tensors.");
  }
  check_workspace(executor, workspace, workspace_size);
  if (executor.reusable_under != Conditions::now()) return false;
  executor.has_new_addresses = !relocate(executor, [&](size_t slot) { return data[slot]; });
  if (executor.has_new_addresses) return false;
  task.workspace = workspace;
  task.planned_at = nullptr;
  runtime::submit(stream, task);
  return true;
}

}  // namespace hostnpu::api
