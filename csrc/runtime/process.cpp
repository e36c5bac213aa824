#include "runtime/process.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "runtime/allocation.h"
#include "runtime/callback.h"
#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/event.h"
#include "runtime/hold.h"
#include "runtime/overflow.h"
#include "runtime/race/pinned_watch.h"
#include "runtime/signal.h"
#include "runtime/synchronize.h"
#include "runtime/virtual_memory.h"

namespace hostnpu::runtime {

constinit std::mutex runtime_mutex;
constinit WaitHooks wait_hooks;

namespace {

uint64_t references = 0;
std::atomic<bool> ended_badly = false;

void release_everything(Lock& lock) {
  if (references == 0 && fixed_settings() == nullptr) {
    fail(Status::RepeatFinalize, "the runtime is not initialised");
  }
  drop_all_callbacks(lock);
  for (const auto& stream : all_streams(lock)) await_submitted(lock, *stream);
  report_touches(lock);
  destroy_all_graphs(lock);
  destroy_all_contexts(lock);
  forget_watches(lock);
  destroy_all_events(lock);
  forget_signals(lock);
  free_all_physical(lock);
  remove_all_allocations(lock);
  reset_overflow();
  release_settings();
  references = 0;
}

// The child has a copy of every device, and only the thread that forked.
void carry_on_in_child() {
  const Lock lock(runtime_mutex, std::adopt_lock);
  forget_watches(lock);
  forget_unraised_race(lock);
  ended_badly = false;
  detach_pinned_memory_from_parent(lock);
  drop_callbacks_after_fork(lock);
  drop_holds_after_fork(lock);
  for (const auto& stream : all_streams(lock)) stream->abandon_queue_after_fork();
}

void check_at_exit(int status, void* /*context*/) {
  if (status == 0 && !ends_cleanly()) {
    static_cast<void>(std::fflush(nullptr));
    _exit(EXIT_FAILURE);
  }
}

[[gnu::constructor]] void watch_process() {
  on_exit(check_at_exit, nullptr);
  // Holding the lock across a fork means that the child never sees a half-made change.
  pthread_atfork([] { runtime_mutex.lock(); }, [] { runtime_mutex.unlock(); }, carry_on_in_child);
}

}  // namespace

bool ends_cleanly() {
  const Settings* const fixed = fixed_settings();
  try {
    poll_races();
    // After a finalisation only a race can be left, and only strict mode keeps one.
    if (fixed == nullptr || fixed->strict) throw_unraised_error();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "hostnpu: at exit, in strict mode: %s\n", error.what()));
    ended_badly = true;
  }
  return !ended_badly;
}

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
