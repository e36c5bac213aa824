#include "torch/device/sync_debug.h"

#include <c10/util/Exception.h>

#include <atomic>

#include "torch/client/status.h"

namespace hostnpu::backend {
namespace {

std::atomic<SyncDebugMode> chosen_sync_debug_mode = SyncDebugMode::Default;

}  // namespace

SyncDebugMode sync_debug_mode() { return chosen_sync_debug_mode; }

void set_sync_debug_mode(SyncDebugMode mode) { chosen_sync_debug_mode = mode; }

void synchronize_unseen(aclrtStream stream) {
  check(aclrtSynchronizeStream(stream), "aclrtSynchronizeStream");
}

void warn_or_fail_for_wait() {
  constexpr const char* kMessage = "called a synchronizing NPU operation";
  const SyncDebugMode mode = sync_debug_mode();
  TORCH_CHECK(mode != SyncDebugMode::Error, kMessage);
  if (mode == SyncDebugMode::Warn) {
    TORCH_WARN(kMessage);
  }
}

}  // namespace hostnpu::backend
