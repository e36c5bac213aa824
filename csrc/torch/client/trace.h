// A runtime trace with an owner.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {

// A copy of a hostnpuLaunch.
struct TracedLaunch {
  struct Operand {
    aclDataType dtype;
    std::vector<int64_t> shape;
  };

  std::string name;
  hostnpuRoute route;
  int32_t device;
  uint64_t stream;
  int64_t start_ns;
  int64_t duration_ns;
  uint64_t correlation;
  std::vector<Operand> operands;

  const char* route_name() const { return route == HOSTNPU_ROUTE_ACLNN ? "aclnn" : "host"; }
};

// Collects from its construction. Does not initialise the backend.
class Trace {
 public:
  Trace();

  void stop();

  // The launches since the last call, oldest first.
  std::vector<TracedLaunch> drain();

  // How many launches the runtime left out because too many were waiting to be drained.
  uint64_t dropped() const;

 private:
  std::unique_ptr<hostnpuTrace, aclError (*)(hostnpuTrace*)> handle_{nullptr, hostnpuDestroyTrace};
};

}  // namespace hostnpu::backend
