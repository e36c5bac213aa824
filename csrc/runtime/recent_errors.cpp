#include "runtime/recent_errors.h"

#include <array>
#include <cstdio>
#include <exception>
#include <new>
#include <utility>

#include "runtime/deferred_error.h"
#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

// Fixed buffers: recording must work without memory, and from destructors that run at exit.
using Text = std::array<char, kMaxMessageBytes>;

thread_local Text recent{};
thread_local Text handed_out{};
thread_local Status last_recorded = Status::Success;
thread_local Status last_status = Status::Success;

Status record(const char* function, Status status, const char* message) {
  const bool tagged = status == Status::NullArgument || status == Status::InvalidArgument;
  // Programs initialise twice on purpose, and ignore the answer. It explains no later failure.
  const Text older = last_recorded == Status::RepeatInitialize ? Text{} : recent;
  last_recorded = status;
  if (std::snprintf(recent.data(), recent.size(), "%s%s: %s%s%s", tagged ? "EZ1001: " : "",
                    function, message, older[0] != '\0' ? "\n" : "", older.data()) < 0) {
    recent = older;
  }
  // An allocator answers a failed allocation itself, on any thread.
  if (status == Status::OutOfMemory || !is_queue_thread()) return last_status = status;
  defer_error(status, take_recent_messages());
  return Status::Success;
}

}  // namespace

Status record_current_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(function, error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return record(function, Status::HostOutOfMemory, "the host is out of memory");
  } catch (const std::exception& error) {
    return record(function, Status::Internal, error.what());
  } catch (...) {
    return record(function, Status::Internal, "an unknown exception was thrown");
  }
}

const char* take_recent_messages() noexcept {
  if (recent[0] == '\0') return nullptr;
  handed_out = recent;
  recent[0] = '\0';
  return handed_out.data();
}

Status peek_last_status() noexcept { return last_status; }

Status take_last_status() noexcept { return std::exchange(last_status, Status::Success); }

}  // namespace hostnpu::runtime
