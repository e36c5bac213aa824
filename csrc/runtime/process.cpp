#include "runtime/process.h"

#include <pthread.h>

#include "base/error.h"
#include "runtime/allocation.h"
#include "runtime/callback.h"
#include "runtime/context.h"
#include "runtime/event.h"
#include "runtime/hold.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/synchronize.h"
#include "runtime/virtual_memory.h"

namespace hostnpu::runtime {

constinit std::mutex runtime_mutex;

namespace {

uint64_t references = 0;

void release_everything(Lock& lock) {
  if (references == 0 && fixed_settings() == nullptr) {
    fail(Status::RepeatFinalize, "the runtime is not initialised");
  }
  drop_all_callbacks(lock);
  for (const auto& stream : all_streams(lock)) await_submitted(lock, *stream);
  report_touches(lock);
  destroy_all_contexts(lock);
  forget_watches(lock);
  destroy_all_events(lock);
  free_all_physical(lock);
  remove_all_allocations(lock);
  release_settings();
  references = 0;
}

// The child has a copy of every device, and only the thread that forked.
void carry_on_in_child() {
  const Lock lock(runtime_mutex, std::adopt_lock);
  forget_watches(lock);
  detach_pinned_memory_from_parent(lock);
  drop_callbacks_after_fork(lock);
  drop_holds_after_fork(lock);
  for (const auto& stream : all_streams(lock)) stream->abandon_queue_after_fork();
}

// Holding the lock across a fork means that the child never sees a half-made change.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork([] { runtime_mutex.lock(); }, [] { runtime_mutex.unlock(); }, carry_on_in_child);
}

}  // namespace

uint64_t add_reference() {
  settings();
  const Lock lock = lock_runtime();
  return ++references;
}

uint64_t drop_reference() {
  Lock lock = lock_runtime();
  if (references > 1) return --references;
  release_everything(lock);
  return 0;
}

void finalize() {
  Lock lock = lock_runtime();
  release_everything(lock);
}

}  // namespace hostnpu::runtime
