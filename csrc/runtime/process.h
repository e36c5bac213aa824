// The runtime's life in a process: initialisation, finalisation and fork.
#pragma once

#include <cstdint>

namespace hostnpu::runtime {

// Adds a reference, and returns how many there are. Throws on a bad setting.
uint64_t add_reference();

// Drops one reference, finalises at zero, and returns how many are left.
uint64_t drop_reference();

// Waits for all work, then releases every context, stream, event and allocation.
void finalize();

}  // namespace hostnpu::runtime
