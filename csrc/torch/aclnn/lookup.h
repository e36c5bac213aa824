// For the operators that take indices or labels.
#pragma once

#include "torch/aclnn/launch.h"
#include "torch/aclnn/repeat.h"
#include "torch/client/status.h"

namespace hostnpu::backend {

// As `launch`. The only fault of these kernels is an index out of range. It becomes an IndexError,
// which programs written for the CPU catch.
template <class... Arguments>
void launch_lookup(const Arguments&... arguments) {
  detail::note_lookup();
  try {
    launch(arguments...);
  } catch (const KernelFault& fault) {
    C10_THROW_ERROR(IndexError, fault.msg());
  }
}

}  // namespace hostnpu::backend
