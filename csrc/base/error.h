// Failures are exceptions inside the library. The C entry points turn them into a status and a
// recent error message.
#pragma once

#include <stdexcept>
#include <string>

#include "base/text.h"

namespace hostnpu {

// The statuses that hostnpu returns, with the numbers of the C headers.
enum class Status : int {
  Success = 0,
  InvalidParam = 100000,
  NullArgument = 161001,
  InvalidArgument = 161002,
  KernelFault = 507035,
  OperatorInternal = 561000,
  NullExecutor = 561103,
};

// Visible from every image, so that the runtime catches what a kernel module throws.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  Status status() const { return status_; }

 private:
  Status status_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Status status, const Parts&... parts) {
  throw Error(status, concat(parts...));
}

}  // namespace hostnpu
