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
  RepeatInitialize = 100002,
  OperatorNotFound = 100024,
  RepeatFinalize = 100037,
  InvalidHandle = 107000,
  InvalidDevice = 107001,
  NoContext = 107002,
  StreamOfOtherContext = 107003,
  EventNotTimed = 107006,
  StreamSubscription = 107011,
  ThreadSubscription = 107012,
  NoCallbackThread = 107015,
  CaptureDependency = 107024,
  StreamUnjoined = 107025,
  StreamCaptured = 107027,
  EventCaptured = 107028,
  StreamNotCaptured = 107029,
  CaptureMode = 107030,
  NullArgument = 161001,
  InvalidArgument = 161002,
  HostOutOfMemory = 200000,
  NotSupported = 207000,
  OutOfMemory = 207001,
  NoResource = 207005,
  NoEventResource = 207007,
  NoStreamResource = 207008,
  Internal = 500000,
  Race = 500001,
  ReportTimeout = 507012,
  AiCoreFault = 507015,
  AiCpuFault = 507018,
  KernelFault = 507035,
  StreamTimeout = 507046,
  CaptureInvalidated = 507903,
  OperatorInternal = 561000,
  Tiling = 561002,
  NullExecutor = 561103,
  Communication = 907001,
  NotImplemented = 961001,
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
