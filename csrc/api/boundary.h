// Where exceptions end: every C entry point runs its body through `guarded`.
#pragma once

#include "base/error.h"
#include "runtime/recent_errors.h"

namespace hostnpu::api {

// Returns 0, or the status of whatever `body` throws, whose text becomes the thread's recent error
// message. The message gains the vendor's tag and the name of `function`, as in
// "EZ1001: aclnnMul: ...", so `body` gives neither.
template <class F>
int guarded(const char* function, F&& body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    return static_cast<int>(runtime::record_current_exception(function));
  }
}

}  // namespace hostnpu::api
