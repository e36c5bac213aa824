// The operators' rows, for the simulated chip.
#pragma once

#include <string_view>
#include <vector>

#include "hostnpu/operators.h"

namespace hostnpu::backend {

struct Row {
  const char* name;
  bool exists;
  bool implemented;
  std::vector<hostnpuParameter> parameters;
  std::vector<hostnpuParameterKind> kinds;
  std::vector<hostnpuRefusal> refusals;
};

// These initialise the backend, and give null if there is none. A row is never destroyed.
const Row* find_row(std::string_view name);
const Row* row_of_aten(std::string_view base_name);

// Whether the simulated chip has the operator of this C name.
bool chip_has(std::string_view name);

}  // namespace hostnpu::backend
