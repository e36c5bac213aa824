// The simulated chip and the settings.
#pragma once

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// Initialises the backend, after which the settings no longer change. Cheap.
const hostnpuInfo& chip_info();

}  // namespace hostnpu::backend
