#include "torch/distributed/traffic.h"

#include <c10/util/Synchronized.h>

#include <algorithm>

namespace hostnpu::backend::hccl {
namespace {

auto& all_traffic = *new c10::Synchronized<std::map<std::string, Traffic>>;

}  // namespace

void count_traffic(const Collective& call) {
  uint64_t read = 0;
  uint64_t written = 0;
  for (const hostnpuOperand& operand : call.operands()) {
    if (operand.access != HOSTNPU_ACCESS_WRITE) read += operand.bytes;
    if (operand.access != HOSTNPU_ACCESS_READ) written += operand.bytes;
  }
  all_traffic.withLock([&, bytes = std::max(read, written)](auto& all) {
    Traffic& traffic = all[call.name()];
    traffic = {traffic.calls + 1, traffic.bytes + bytes, std::max(traffic.largest, bytes)};
  });
}

std::map<std::string, Traffic> traffic_by_name() {
  return all_traffic.withLock([](const auto& all) { return all; });
}

}  // namespace hostnpu::backend::hccl
