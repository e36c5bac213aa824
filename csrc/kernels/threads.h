// The one source of threads for all kernels.
#pragma once

#include <cstdint>

namespace hostnpu::kernels {

using RangeBody = void (*)(void* context, int64_t begin, int64_t end);

// Calls `body` on disjoint ranges that cover [0, count), possibly at once, and waits for them.
// `body` never throws.
using ParallelFor = void (*)(int64_t count, RangeBody body, void* context);

// Replaces the built-in pool, which serves programs that bring none. Null restores it.
void set_parallel_for(ParallelFor hook);

// The hook in force.
void run_parallel(int64_t count, RangeBody body, void* context);

// Whether several threads have used the hook, as after a backward pass. OpenMP then keeps a team
// for each, and lets their idle threads sleep, so that waking them takes far longer.
bool workers_may_sleep();

}  // namespace hostnpu::kernels
