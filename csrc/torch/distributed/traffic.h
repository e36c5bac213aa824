// How much the collectives of a dry run would have moved.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "torch/collectives/collective.h"

namespace hostnpu::backend::hccl {

// A call counts with its inputs or its outputs, whichever are larger.
struct Traffic {
  uint64_t calls = 0;
  uint64_t bytes = 0;
  uint64_t largest = 0;
};

void count_traffic(const Collective& call);
std::map<std::string, Traffic> traffic_by_name();

}  // namespace hostnpu::backend::hccl
