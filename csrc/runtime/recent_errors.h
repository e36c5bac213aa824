// Each thread's memory of its failed calls.
#pragma once

#include "base/error.h"

namespace hostnpu::runtime {

// Notes the exception being handled as a failure of `function`, and returns its status.
Status record_current_exception(const char* function) noexcept;

// The messages since the last call, newest first, or null. Valid until the thread's next call.
const char* take_recent_messages() noexcept;

Status peek_last_status() noexcept;
Status take_last_status() noexcept;

}  // namespace hostnpu::runtime
