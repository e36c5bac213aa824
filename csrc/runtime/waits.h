// How often the program has made the host wait for a device, by source line.
#pragma once

#include <cstdint>
#include <map>

#include "runtime/client.h"

namespace hostnpu::runtime {

// At the caller's line, which may be null. Does nothing under HOSTNPU_CHECK=0.
void count_wait();

std::map<const SourceLine*, uint64_t> copy_waits();

}  // namespace hostnpu::runtime
