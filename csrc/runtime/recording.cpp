#include "runtime/recording.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "runtime/findings.h"
#include "runtime/lock.h"
#include "runtime/settings.h"
#include "runtime/synchronize.h"
#include "runtime/trace.h"

namespace hostnpu::runtime {
namespace {

// A file of entries. Each field ends with a zero byte, and each entry with an empty field.
class NativeRecord {
 public:
  explicit NativeRecord(std::FILE* file) : file_(file) {}

  template <class... Fields>
  void write(const Fields&... fields) const {
    if (getpid() != process_) return;
    const std::string entry = (concat(fields, '\0') + ...) + '\0';
    static_cast<void>(std::fwrite(entry.data(), 1, entry.size(), file_));
  }

  // False once the record is complete.
  bool save(bool is_last) {
    if (getpid() != process_) return false;
    const std::lock_guard lock(mutex_);
    if (complete_) return false;
    for (const auto& launch : drain_trace(trace_)) {
      if (*launch->name == '\0') continue;
      write("launch", launch->name, launch->route == Route::Host ? "host" : "aclnn", launch->device,
            launch->stream_id, launch->start_ns.load(), launch->duration_ns.load());
    }
    if (is_last) {
      poll_races();
      const Findings ledger = copy_ledger();
      for (const Finding& each : ledger.kept) {
        write("finding", kFindingKinds[static_cast<size_t>(each.kind)], each.message, each.count);
      }
      write("end", ledger.dropped, monotonic_ns());
    }
    static_cast<void>(std::fflush(file_));
    complete_ = is_last;
    return !is_last;
  }

 private:
  std::FILE* file_;
  pid_t process_ = getpid();
  void* trace_ = start_trace();
  std::mutex mutex_;
  bool complete_ = false;
};

std::atomic<NativeRecord*> recording = nullptr;

void open_recording() {
  const char* const folder = std::getenv("HOSTNPU_NATIVE_FOLDER");
  if (folder == nullptr) return;
  const int64_t start = monotonic_ns();
  const std::string stem = concat(folder, '/', getpid(), '-', start);
  std::FILE* const file = std::fopen((stem + ".native").c_str(), "we");
  if (file == nullptr) return;  // This process has outlived the command.
  start_journal((stem + ".journal").c_str());
  auto* const opened = new NativeRecord(file);
  const Settings& had = settings();
  opened->write("start", getpid(), start, had.chip.soc, had.strict, had.check, had.capacity,
                had.chip.resources.memory);
  opened->save(false);
  recording = opened;
  static_cast<void>(std::atexit([] { recording.load()->save(true); }));
  std::thread([opened] {
    // Often enough that the trace never fills up, and a crash loses little.
    while (opened->save(false)) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }).detach();
}

}  // namespace

void start_recording() {
  static std::once_flag started;
  std::call_once(started, open_recording);
}

void record_memory_use(int device, uint64_t bytes) {
  if (const NativeRecord* const open = recording)
    open->write("memory", device, monotonic_ns(), bytes);
}

}  // namespace hostnpu::runtime
