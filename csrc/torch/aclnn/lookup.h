// For the operators that take indices or labels.
#pragma once

#include "torch/aclnn/launch.h"

namespace hostnpu::backend {

// As `launch`, but an index out of range is an IndexError, which programs written for the CPU
// catch.
template <class... Arguments>
void launch_lookup(const Arguments&... arguments) {
  try {
    launch(arguments...);
  } catch (const c10::Error& error) {
    TORCH_CHECK_INDEX(error.msg().find(" is out of bounds ") == std::string::npos, error.msg());
    throw;
  }
}

}  // namespace hostnpu::backend
