// Host memory that transfers can use without making the host wait.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Stream.h>

namespace hostnpu::backend {

c10::Allocator* pinned_allocator();

// Also true of memory that a C library took from aclrtMallocHost. Does not initialise.
bool is_pinned(const void* address);

// Keeps the buffer that holds `address`, once freed, from reuse until the work then queued on
// `stream` has run.
void record_pinned_use(const void* address, c10::Stream stream);

}  // namespace hostnpu::backend
