#include "torch/distributed/communicator.h"

#include <c10/core/StreamGuard.h>

#include <utility>

#include "torch/client/status.h"
#include "torch/client/task.h"
#include "torch/device/allocator.h"
#include "torch/device/devices.h"
#include "torch/device/graph.h"
#include "torch/device/options.h"
#include "torch/device/streams.h"
#include "torch/device/waiting.h"
#include "torch/distributed/traffic.h"

namespace hostnpu::backend::hccl {
namespace {

constexpr int kAllRanks = -1;

// A cancelled call ends at once, unless its task is still queued on a blocked stream.
constexpr Timeout kAbortPatience = std::chrono::seconds(1);

}  // namespace

Operation::Operation(c10::Stream stream, std::vector<at::Tensor> tensors, Launched launched,
                     std::shared_ptr<Outcome> outcome)
    : stream_(stream),
      event_(record_event(stream)),
      tensors_(std::move(tensors)),
      hold_(launched.hold),
      outcome_(std::move(outcome)),
      end_(std::move(launched.end)),
      captured_(launched.captured) {}

Operation::~Operation() {
  if (!has_ended() || !outcome_->failure || outcome_->reported) return;
  TORCH_WARN("A call that was never waited for has failed. ", message_of(outcome_->failure));
}

bool Operation::has_ended(Timeout patience) const {
  const auto is_ready = [&](Timeout wait) {
    return end_.wait_for(wait) == std::future_status::ready;
  };
  if (patience > Timeout::zero() && !is_ready({})) block_on([&] { is_ready(patience); });
  return is_ready({});
}

void Operation::await_end() const {
  if (!has_ended()) block_on([&] { end_.wait(); });
}

std::exception_ptr Operation::finish() {
  if (captured_) return nullptr;
  await_end();
  outcome_->reported = true;
  if (!awaited_.exchange(true)) tensors_.clear();
  return outcome_->failure;
}

void Operation::order_current_stream() {
  const c10::Stream waiter = current_torch_stream(stream_.device_index());
  aclrtStream handle = acl_stream(waiter);
  check(aclrtStreamWaitEvent(handle, event_.get()), "aclrtStreamWaitEvent");
  // After its capture, there is nothing to wait for.
  if (captured_ ? !is_capturing(handle)
                : has_ended() && (!outcome_->failure || outcome_->reported)) {
    return;
  }

  check(hostnpuStreamWaitHold(handle, hold_), "hostnpuStreamWaitHold");
  const auto raise = [outcome = outcome_, captured = captured_](const hostnpuTaskRun& /*run*/) {
    if (outcome->failure && (!outcome->reported.exchange(true) || captured)) {
      std::rethrow_exception(outcome->failure);
    }
  };
  submit_task(nullptr, {}, raise, handle);
  if (awaited_.exchange(true)) return;
  for (const at::Tensor& tensor : tensors_) record_stream(tensor.storage().data_ptr(), waiter);
  tensors_.clear();
}

void Operation::order_host() const {
  bind_device(stream_.device_index());
  check(aclrtSynchronizeEvent(event_.get()), "aclrtSynchronizeEvent");
}

Communicator::Communicator(Membership group, std::unique_ptr<Transport> transport)
    : exchange_(std::make_shared<Exchange>(std::move(group), std::move(transport))) {}

Communicator::~Communicator() { close({}); }

std::shared_ptr<Operation> Communicator::start(TensorCollective& call, Timeout timeout) {
  exchange_->check_health(call.name());
  const std::optional<Collective::Pairing> pairing = call.pairing();
  const c10::Stream current = current_torch_stream(call.device());
  const c10::Stream stream =
      stream_for(current.device_index(), pairing ? pairing->peer : kAllRanks);
  wait_stream(stream, current);
  call.set_device(stream.device_index());

  std::string refusal;
  if (!pairing) {
    const std::lock_guard lock(mutex_);
    refusal = std::exchange(refusal_, {});
  }
  if (options().dry) count_traffic(call);
  const auto outcome = std::make_shared<Outcome>();
  Launched launched =
      launch(exchange_, call, acl_stream(stream), std::move(refusal), timeout,
             [outcome](std::exception_ptr error) { outcome->failure = std::move(error); });
  if (call.is_staged()) {
    const c10::StreamGuard on_group_stream(stream);
    call.unstage();
  }
  for (const at::Tensor& tensor : call.tensors()) {
    record_stream(tensor.storage().data_ptr(), stream);
    label(tensor.storage().data_ptr(), Use::Communication);
  }
  auto operation =
      std::make_shared<Operation>(stream, call.tensors(), std::move(launched), outcome);

  // With nobody to wait for it ends at once, and then memory is reused the same way in each run.
  if (!exchange_->has_peers()) operation->has_ended(kAbortPatience);

  // Released after the lock: that can free a tensor or warn, and so run Python.
  std::list<std::shared_ptr<Operation>> ended;
  const std::lock_guard lock(mutex_);
  for (auto next = under_way_.begin(); next != under_way_.end();) {
    const auto entry = next++;
    if ((*entry)->has_ended()) ended.splice(ended.end(), under_way_, entry);
  }
  under_way_.push_back(operation);
  return operation;
}

void Communicator::note_refusal(std::string_view reason) {
  const std::lock_guard lock(mutex_);
  refusal_ = reason.substr(0, reason.find('\n'));
}

void Communicator::close(Timeout patience) {
  std::unique_lock lock(mutex_);
  const std::list<std::shared_ptr<Operation>> operations = under_way_;
  lock.unlock();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (const auto& operation : operations) {
    if (operation->is_awaited()) operation->await_end();
    operation->has_ended(std::chrono::ceil<Timeout>(deadline - std::chrono::steady_clock::now()));
  }
  abort();
}

void Communicator::abort() {
  std::unique_lock lock(mutex_);
  const std::list<std::shared_ptr<Operation>> operations = std::exchange(under_way_, {});
  lock.unlock();
  exchange_->abort();
  for (const auto& operation : operations) operation->has_ended(kAbortPatience);
}

// Transfers with different peers do not order each other, so each peer has a stream.
c10::Stream Communicator::stream_for(c10::DeviceIndex device, int peer) {
  const std::lock_guard lock(mutex_);
  auto found = streams_.find({device, peer});
  if (found == streams_.end()) {
    found = streams_.emplace(std::pair(device, peer), stream_from_pool(device, -1)).first;
  }
  return found->second;
}

}  // namespace hostnpu::backend::hccl
