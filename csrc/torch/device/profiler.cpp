// Gives torch.profiler the runtime's launches as device events.
#include "torch/compat.h"

#if HOSTNPU_TORCH_PROFILES_DEVICES

#define USE_KINETO
#include <c10/util/StringUtil.h>
#include <libkineto.h>
#include <output_base.h>
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>

#include <chrono>
#include <optional>
#include <set>

#include "torch/client/trace.h"

namespace hostnpu::backend {
namespace {

using libkineto::ActivityType;

// The operators in progress on this thread, innermost last.
thread_local std::vector<uint64_t> correlations;

// Launches are timed on the monotonic clock, and a profile on the calendar's.
int64_t monotonic_to_epoch_ns() {
  const std::chrono::nanoseconds offset = std::chrono::system_clock::now().time_since_epoch() -
                                          std::chrono::steady_clock::now().time_since_epoch();
  return offset.count();
}

std::string describe_shapes(const TracedLaunch& launch) {
  std::vector<std::string> shapes;
  shapes.reserve(launch.operands.size());
  for (const auto& operand : launch.operands) {
    shapes.push_back("[" + c10::Join(", ", operand.shape) + "]");
  }
  return c10::Join(", ", shapes);
}

class Session final : public libkineto::IActivityProfilerSession {
 public:
  void start() override { trace_.emplace(); }

  void stop() override {
    if (!trace_) return;
    trace_->stop();
    std::ranges::move(trace_->drain(), std::back_inserter(launches_));
    trace_.reset();
  }

  void pushCorrelationId(uint64_t id) override {
    correlations.push_back(id);
    hostnpuSetCorrelation(id);
  }

  void popCorrelationId() override {
    if (!correlations.empty()) correlations.pop_back();
    hostnpuSetCorrelation(correlations.empty() ? 0 : correlations.back());
  }

  void processTrace(libkineto::ActivityLogger& logger) override {
    processTrace(logger, [](int32_t) { return nullptr; }, 0, 0);
  }

  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find,
                    int64_t start_ns, int64_t /*end_ns*/) override {
    const int64_t shift = monotonic_to_epoch_ns();
    std::set<std::pair<int32_t, int64_t>> streams;
    for (const TracedLaunch& launch : launches_) {
      buffer_->emplace_activity(buffer_->span, ActivityType::CONCURRENT_KERNEL, launch.name);
      libkineto::GenericTraceActivity& activity = *buffer_->activities.back();
      activity.startTime = launch.start_ns + shift;
      activity.endTime = activity.startTime + launch.duration_ns;
      activity.device = launch.device;
      activity.resource = static_cast<int64_t>(launch.stream);
      activity.id = static_cast<int32_t>(launch.correlation);
      activity.linked = find(activity.id);
      activity.addMetadataQuoted("route", launch.route_name());
      activity.addMetadataQuoted("shapes", describe_shapes(launch));
      activity.log(logger);
      streams.emplace(activity.device, activity.resource);
    }
    // Not left to getDeviceInfo, which can name only one device.
    for (const auto& [device, stream] : streams) {
      logger.handleDeviceInfo(
          {device, libkineto::kExceedMaxPid + device, "hostnpu", c10::str("NPU ", device)},
          start_ns);
      logger.handleResourceInfo({stream, stream, device, c10::str("stream ", stream)}, start_ns);
    }
  }

  std::vector<std::string> errors() override { return {}; }
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }

  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override {
    return std::move(buffer_);
  }

 private:
  std::optional<Trace> trace_;
  std::vector<TracedLaunch> launches_;
  std::unique_ptr<libkineto::CpuTraceBuffer> buffer_ =
      std::make_unique<libkineto::CpuTraceBuffer>();
};

class Profiler final : public libkineto::IActivityProfiler {
 public:
  const std::string& name() const override { return name_; }
  const std::set<ActivityType>& availableActivities() const override { return activities_; }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      const std::set<ActivityType>& wanted, const libkineto::Config& /*config*/) override {
    if (!wanted.contains(ActivityType::CONCURRENT_KERNEL)) return nullptr;
    return std::make_unique<Session>();
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      int64_t /*start_ms*/, int64_t /*duration_ms*/, const std::set<ActivityType>& wanted,
      const libkineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  const std::string name_ = "hostnpu";
  const std::set<ActivityType> activities_ = {ActivityType::CONCURRENT_KERNEL};
};

REGISTER_PRIVATEUSE1_PROFILER(Profiler);

}  // namespace
}  // namespace hostnpu::backend

#endif
