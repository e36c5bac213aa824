#include "runtime/client.h"

#include <atomic>
#include <cstdio>
#include <list>

#include "runtime/lock.h"

namespace hostnpu::runtime {
namespace {

constexpr Client kCProgram{
    .source_line = []() -> const SourceLine* { return nullptr; },
    .describe = [](const SourceLine*) { return "an unknown line"; },
    .warn = [](const char* text,
               const SourceLine*) { static_cast<void>(std::fprintf(stderr, "%s\n", text)); },
    .order_streams = "call aclrtRecordEvent, then aclrtStreamWaitEvent",
    .await_stream = "call aclrtSynchronizeStream or aclrtSynchronizeEvent",
};

std::atomic<const Client*> current = &kCProgram;
// Another thread may still be reading one that was replaced.
auto& installed = *new std::list<Client>;

}  // namespace

const Client& client() { return *current.load(std::memory_order_acquire); }

void set_client(Client replacement) {
  if (replacement.source_line == nullptr) replacement.source_line = kCProgram.source_line;
  if (replacement.describe == nullptr) replacement.describe = kCProgram.describe;
  if (replacement.warn == nullptr) replacement.warn = kCProgram.warn;
  if (replacement.order_streams == nullptr) replacement.order_streams = kCProgram.order_streams;
  if (replacement.await_stream == nullptr) replacement.await_stream = kCProgram.await_stream;
  const Lock lock = lock_runtime();
  current = &installed.emplace_back(replacement);
}

}  // namespace hostnpu::runtime
