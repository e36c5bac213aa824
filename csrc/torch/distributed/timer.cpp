// DistributedDataParallel times its phases, and warns in every job if a device has no timer.
#include <optional>
#include <torch/csrc/distributed/c10d/reducer_timer.hpp>

#include "torch/device/devices.h"

namespace hostnpu::backend {
namespace {

// The host's clock will do, because launches run when they are made.
class HostTimer final : public c10d::Timer {
 public:
  explicit HostTimer(c10::Device /*device*/) {}

  std::optional<int64_t> measureDifference(Event start, Event end) override {
    const std::optional<int64_t> from = getTimestamp(start);
    const std::optional<int64_t> to = getTimestamp(end);
    // An end before its start is left over from an earlier step.
    if (!from || !to || *to < *from) return std::nullopt;
    return *to - *from;
  }
};

using c10d::RegistererTimerRegistry;
using c10d::TimerRegistry;
C10_REGISTER_TYPED_CLASS(TimerRegistry, kDeviceType, HostTimer)

}  // namespace
}  // namespace hostnpu::backend
