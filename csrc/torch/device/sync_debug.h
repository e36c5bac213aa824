// torch.npu.set_sync_debug_mode.
#pragma once

#include <cstdint>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// The numbers are torch_npu's.
enum class SyncDebugMode : uint8_t { Default, Warn, Error };

SyncDebugMode sync_debug_mode();
void set_sync_debug_mode(SyncDebugMode mode);

// Call it after the wait, so that an error leaves no transfer under way.
void warn_or_fail_for_wait();

// A wait that torch_npu hides from the mode: that of a blocking copy, and so of a fallback.
void synchronize_unseen(aclrtStream stream);

}  // namespace hostnpu::backend
