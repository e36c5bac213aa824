#include "runtime/client_task.h"

#include <tuple>
#include <utility>

#include "runtime/handles.h"
#include "runtime/host_launch.h"

namespace hostnpu::runtime {
namespace {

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
    try {
      const Unlocked unlocked(lock);
      work_.run(submission.memory.hosts(), submission.hold.get());
    } catch (const Error& error) {
      submission.stream.set_fault(submission.tick, concat(name_, ": ", error.what()),
                                  error.status());
      return Progress::Done;
    }
    std::ignore = submission.hold.release();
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

void* submit_client_task(void* task, void* stream, Mode mode) {
  const std::shared_ptr<ClientTask> kept = [&] {
    const Lock lock = lock_runtime();
    return client_tasks.at(task);
  }();
  return submit(stream, kept->task, mode).hold;
}

}  // namespace hostnpu::runtime
