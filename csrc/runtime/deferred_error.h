// An error that no call can return when it happens. The next synchronisation returns it.
#pragma once

#include <string_view>

#include "base/error.h"

namespace hostnpu::runtime {

// Only the first is kept, as the rest usually follow from it.
void defer_error(Status status, std::string_view message) noexcept;
void throw_deferred_error();

// Says that the client launches from threads of this name, which cannot take an error: the vendor's
// adapter drops all later work and then hangs. Their calls succeed, and the error is deferred.
void set_queue_thread_name(const char* name);
bool has_queue_threads();
bool is_queue_thread() noexcept;

}  // namespace hostnpu::runtime
