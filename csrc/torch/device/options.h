// The environment variables of torch_npu that the backend follows.
#pragma once

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

struct Options {
  bool launch_blocking = false;        // ASCEND_LAUNCH_BLOCKING
  bool cpu_fallback_disabled = false;  // TORCH_NPU_FALLBACK_CPU_DISABLE
  bool memory_caching = true;          // Unless PYTORCH_NO_NPU_MEMORY_CACHING
  bool blocking_wait = false;          // TORCH_HCCL_BLOCKING_WAIT
  bool forces_saturation = false;      // INF_NAN_MODE_FORCE_DISABLE
  bool dry = false;                    // HOSTNPU_DRY
};

// A step of initialisation. Throws on a bad value, naming the variable.
void load_options(const hostnpuInfo& chip);

// The defaults until the backend is initialised.
const Options& options();

}  // namespace hostnpu::backend
