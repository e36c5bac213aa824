// Streams that wait for a value in device memory, and the writes that end those waits. The vendor's
// adapter builds its external events from them.
#pragma once

#include <cstdint>

#include "runtime/lock.h"

namespace hostnpu::runtime {

enum class Comparison : uint8_t { AtLeast, Equal, AnyBitSet, AnyBitClear };

void write_signal(void* stream, void* address, uint64_t value);
// Only `write_signal` ends a wait that has begun. What follows is ordered after that write.
void wait_for_signal(void* stream, void* address, Comparison comparison, uint64_t value);
void forget_signals(const Lock& lock);

}  // namespace hostnpu::runtime
