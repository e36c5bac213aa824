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

// Looks for the last races. In strict mode, prints an error that no call has raised and gives
// false from then on. `exit` asks this, and then turns a status of 0 into 1.
bool ends_cleanly();

}  // namespace hostnpu::runtime
