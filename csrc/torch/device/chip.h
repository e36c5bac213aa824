// The simulated chip and the settings.
#pragma once

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// Initialises the backend, after which the settings no longer change. Cheap.
const hostnpuInfo& chip_info();

// Whether its operators can compute in `dtype`. Any dtype can be stored and moved.
inline bool chip_has_dtype(aclDataType dtype) {
  return dtype != ACL_DT_UNDEFINED && (chip_info().dtypes >> dtype & 1) != 0;
}

}  // namespace hostnpu::backend
