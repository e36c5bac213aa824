#include "runtime/client_task.h"

#include <tuple>
#include <utility>

#include "runtime/handles.h"
#include "runtime/host_launch.h"

namespace hostnpu::runtime {
namespace {

struct RunningBody {
  std::string_view name;
  const Submission* submission = nullptr;
};

thread_local RunningBody running_body;

class ClientBody final : public Body {
 public:
  ClientBody(std::string_view name, ClientWork work) : name_(name), work_(std::move(work)) {}
  ClientBody(const ClientBody&) = delete;
  ClientBody& operator=(const ClientBody&) = delete;
  ~ClientBody() override {
    if (owns_context_ && work_.release != nullptr) work_.release(work_.context);
  }

  void take_context() { owns_context_ = true; }

  Progress run(Lock& lock, Submission& submission) const override {
    const RunningBody outer = std::exchange(running_body, {name_, &submission});
    try {
      {
        const Unlocked unlocked(lock);
        work_.run(submission.memory.hosts(), submission.hold.get());
      }
      std::ignore = submission.hold.release();
    } catch (const Error& error) {
      submission.fail(concat(name_, ": ", error.what()), error.status());
    }
    running_body = outer;
    return Progress::Done;
  }

 private:
  std::string_view name_;
  ClientWork work_;
  bool owns_context_ = false;
};

struct ClientTask {
  void* handle;
  Task task;
};

auto& client_tasks = *new HandleTable<ClientTask>("task");

}  // namespace

void* create_client_task(const char* name, std::span<const Operand> operands, ClientWork work) {
  Task task = host_task(name, operands);
  task.holds_memory = work.holds_memory;
  const auto body = std::make_shared<ClientBody>(task.name, std::move(work));
  task.body = body;
  const Lock lock = lock_runtime();
  void* const handle =
      client_tasks.add(std::make_shared<ClientTask>(ClientTask{nullptr, std::move(task)})).handle;
  body->take_context();
  return handle;
}

void destroy_client_task(void* task) {
  const Lock lock = lock_runtime();
  client_tasks.remove(client_tasks.at(task)->handle);
}

void* submit_client_task(void* task, void* stream, Mode mode, bool finds_operands) {
  const std::shared_ptr<ClientTask> kept = [&] {
    const Lock lock = lock_runtime();
    return client_tasks.at(task);
  }();
  if (!finds_operands) return submit(stream, kept->task, mode).hold;
  Task late = kept->task;
  late.checks_late = true;
  return submit(stream, late, mode).hold;
}

void declare_found_operands(std::span<const Operand> operands) {
  Lock lock = lock_runtime();
  const auto [name, submission] = running_body;
  if (submission == nullptr || submission->tick > submission->stream.late_until) {
    fail(Status::InvalidParam,
         "this is only for the body of a task submitted with HOSTNPU_SUBMIT_FINDS_OPERANDS");
  }
  declare_accesses(lock, *submission, name, operands);
}

}  // namespace hostnpu::runtime
