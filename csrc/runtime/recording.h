// What `hostnpu run` learns of a program without Python. python/hostnpu/report/native.py reads it.
#pragma once

#include <cstdint>

namespace hostnpu::runtime {

// Starts the record if the environment asks for one. Later calls do nothing.
void start_recording();

void record_memory_use(int device, uint64_t bytes);

}  // namespace hostnpu::runtime
