// Lets other Python threads run while this one waits.
#pragma once

#include <functional>

namespace hostnpu::backend {

// As hostnpuSetWaitHooks.
void set_wait_hooks(void* (*before)(), void (*after)(void*));

// For a wait outside the runtime. `wait` must not throw.
void block_on(const std::function<void()>& wait);

}  // namespace hostnpu::backend
