// PyTorch's pool of threads.
#pragma once

#include <c10/util/Exception.h>
#include <torch/csrc/stable/c/shim.h>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// Calls `body(begin, end)` on parts of [0, count). It goes through the C shim, whose OpenMP region
// is compiled into PyTorch. at::parallel_for is inline: it would run on one thread, or tie us to
// our own compiler's OpenMP runtime.
template <class Body>
void parallel_for(int64_t count, int64_t grain, Body body) {
  const auto run = [](int64_t begin, int64_t end, void* erased) {
    (*static_cast<Body*>(erased))(begin, end);
  };
  TORCH_INTERNAL_ASSERT(torch_parallel_for(0, count, grain, run, &body) == AOTI_TORCH_SUCCESS);
}

// For hostnpuSetParallelFor.
inline void parallel_for_kernels(int64_t count, hostnpuRangeBody body, void* context) {
  parallel_for(count, 1, [=](int64_t begin, int64_t end) { body(context, begin, end); });
}

}  // namespace hostnpu::backend
