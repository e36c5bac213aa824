#include "support/fixtures.h"

#include <unistd.h>

#include <fstream>
#include <future>
#include <mutex>

namespace hostnpu::test {

std::vector<std::string>& warnings() {
  static std::vector<std::string> texts;
  return texts;
}

void open_device() {
  warnings().clear();
  hostnpuClient client{};
  client.warn = [](const char* text, const hostnpuSourceLine*) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    warnings().emplace_back(text);
  };
  ok(hostnpuSetClient(&client));
  ok(aclrtSetDevice(0));
}

char* device_memory(size_t bytes) {
  void* address = nullptr;
  ok(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return static_cast<char*>(address);
}

char* pinned_memory(size_t bytes) {
  void* address = nullptr;
  ok(aclrtMallocHost(&address, bytes));
  return static_cast<char*>(address);
}

aclrtStream new_stream() {
  aclrtStream stream = nullptr;
  ok(aclrtCreateStream(&stream));
  return stream;
}

aclrtEvent recorded_event(aclrtStream stream) {
  aclrtEvent event = nullptr;
  ok(aclrtCreateEvent(&event));
  ok(aclrtRecordEvent(event, stream));
  return event;
}

void upload(void* address, std::string_view text) {
  ok(aclrtMemcpy(address, text.size(), text.data(), text.size(), ACL_MEMCPY_HOST_TO_DEVICE));
}

std::string download(const void* address, size_t bytes) {
  std::string text(bytes, '?');
  ok(aclrtMemcpy(text.data(), bytes, address, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  return text;
}

size_t resident_bytes() {
  size_t size = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

Operand bytes_at(const void* address, size_t bytes, Access access) {
  return {"x", address, bytes, DType::UInt8, {}, {}, access};
}

void launch(aclrtStream stream, const std::vector<Operand>& operands, Body body) {
  struct Kernel final : runtime::Body {
    test::Body body;
    runtime::Progress run(runtime::Lock& lock, runtime::Submission& submission) const override {
      const runtime::Unlocked unlocked(lock);
      const auto hosts = submission.memory.hosts();
      if (body) body(hosts.first(hosts.size() - 1));  // The last is the workspace.
      return runtime::Progress::Done;
    }
  };
  auto kernel = std::make_shared<Kernel>();
  kernel->body = std::move(body);
  runtime::submit(stream, {"aclnnTest", runtime::TaskKind::Operator, runtime::OperandList(operands),
                           std::move(kernel)});
}

std::vector<SeenFinding> findings() {
  std::vector<SeenFinding> seen;
  const auto append = [](const hostnpuFinding* finding, void* context) {
    static_cast<std::vector<SeenFinding>*>(context)->push_back(
        {finding->kind, finding->message, finding->count});
  };
  ok(hostnpuVisitFindings(append, &seen, nullptr));
  return seen;
}

struct Gate::State {
  std::promise<void> promise;
  std::shared_future<void> opened = promise.get_future();
};

Gate::Gate(aclrtStream stream) : state_(std::make_shared<State>()) {
  using Owner = std::shared_ptr<State>;
  const auto wait = [](void* state) {
    const std::unique_ptr<Owner> owner(static_cast<Owner*>(state));
    (*owner)->opened.wait();
  };
  ok(aclrtLaunchHostFunc(stream, wait, new Owner(state_)));
}

void Gate::open() {
  if (const auto state = std::move(state_)) state->promise.set_value();
}

}  // namespace hostnpu::test
