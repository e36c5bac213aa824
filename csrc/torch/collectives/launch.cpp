#include "torch/collectives/launch.h"

#include <utility>

#include "torch/client/status.h"
#include "torch/client/task.h"

namespace hostnpu::backend::hccl {
namespace {

// Channel 0 is the collectives'. Transfers have the next two, one for each direction. They match in
// the order of the calls, since a card ignores tags.
constexpr int kTransferChannel = 1;

int64_t lane_of(const Collective::Pairing& pairing) {
  return (int64_t{pairing.peer} << 32) + kTransferChannel + (pairing.sending ? 0 : 1);
}

// What a lane does for one call, or for each replay of it.
struct LaneJob {
  std::weak_ptr<Exchange> group;  // A graph does not keep a group open.
  std::shared_ptr<Exchange> kept_open;
  Schedule schedule;
  bool paired;
  std::string refusal;
  Timeout timeout;
  int32_t device;
  std::function<void(std::exception_ptr)> on_failure;
  std::promise<void> end{};

  void run(std::shared_ptr<Exchange> exchange, hostnpuHold* hold) {
    try {
      check(aclrtSetDevice(device), "aclrtSetDevice");  // Error messages name it.
      exchange->run(schedule, paired, refusal, timeout);
    } catch (...) {
      on_failure(std::current_exception());
    }
    exchange.reset();
    const bool is_replay = std::exchange(kept_open, nullptr) == nullptr;
    hostnpuReleaseHold(hold);
    if (!is_replay) end.set_value();
  }
};

}  // namespace

Launched launch(const std::shared_ptr<Exchange>& exchange, Collective& call, aclrtStream stream,
                std::string refusal, Timeout timeout,
                std::function<void(std::exception_ptr)> on_failure) {
  const std::optional<Collective::Pairing> pairing = call.pairing();
  aclmdlRICaptureStatus status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  check(aclmdlRICaptureGetInfo(stream, &status, nullptr), "aclmdlRICaptureGetInfo");
  const bool captured = status != ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  const auto job = std::make_shared<LaneJob>(
      LaneJob{exchange, captured ? nullptr : exchange, call.take_schedule(), pairing.has_value(),
              std::move(refusal), timeout, call.device(), std::move(on_failure)});
  Schedule& schedule = job->schedule;
  if (pairing) {
    (pairing->sending ? schedule.sends : schedule.receives).front().channel = kTransferChannel;
  }
  std::shared_future<void> end = job->end.get_future();
  if (captured) job->end.set_value();
  const auto post = [job, lane = pairing ? lane_of(*pairing) : 0](const hostnpuTaskRun& run) {
    std::shared_ptr<Exchange> open = job->group.lock();
    TORCH_CHECK_WITH(DistBackendError, open, "Its process group has been destroyed");
    Lanes& lanes = open->lanes();
    lanes.post(lane, [job, open = std::move(open), hold = run.hold]() mutable {
      job->run(std::move(open), hold);
    });
  };
  return {submit_task(schedule.name.c_str(), call.operands(), post, stream, /*holds_memory=*/true),
          std::move(end), captured};
}

}  // namespace hostnpu::backend::hccl
