// The simulated chip and the settings.
#pragma once

#include "hostnpu/chips.h"
#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// Initialises the backend, after which the settings no longer change. Cheap.
const hostnpuInfo& chip_info();
const hostnpuChipTraits& chip_traits();

// The same from the settings as they are now, without initialising.
const hostnpuChipTraits& read_traits();

// Whether its operators can compute in `dtype`. Any dtype can be stored and moved.
inline bool chip_has_dtype(aclDataType dtype) {
  return dtype != ACL_DT_UNDEFINED && (chip_info().dtypes >> dtype & 1) != 0;
}

}  // namespace hostnpu::backend
