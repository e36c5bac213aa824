// Counts what a thread does besides computing layouts and allocating: each use of a stream, draw of
// random numbers and finding. So a caller can tell that a kernel made one launch and nothing else.
#pragma once

#include <cstdint>

namespace hostnpu::backend {

inline thread_local uint64_t effect_count = 0;

inline void note_effect() { ++effect_count; }

}  // namespace hostnpu::backend
