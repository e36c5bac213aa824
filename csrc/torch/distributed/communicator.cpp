#include "torch/distributed/communicator.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "torch/device/allocator.h"
#include "torch/device/devices.h"
#include "torch/device/status.h"
#include "torch/device/streams.h"

namespace hostnpu::backend::hccl {
namespace {

constexpr int kAllRanks = -1;

// Channel 0 is the collectives'. Each tag has two more, one for each direction. Gloo has too
// few for that, so the largest tags share with small ones; the two ends still compare their tags.
int channel_of(int tag) {
  constexpr int kTags = (1 << 30) - 1;
  return 1 + (2 * (tag % kTags));
}

int64_t lane_of(const Call::Pairing& pairing) {
  return (int64_t{pairing.peer} << 32) + channel_of(pairing.tag) + (pairing.sending ? 0 : 1);
}

struct ReleaseHold {
  void operator()(hostnpuHold* hold) const noexcept { hostnpuReleaseHold(hold); }
};

using Hold = std::unique_ptr<hostnpuHold, ReleaseHold>;

Hold declare(const Call& call, aclrtStream stream) {
  const std::vector<hostnpuOperand>& operands = call.operands();
  check(hostnpuAwaitTurn(stream), call.name().c_str());
  check(hostnpuDeclareHostLaunch(call.name().c_str(), operands.data(), operands.size(), stream),
        call.name().c_str());
  hostnpuHold* hold = nullptr;
  check(hostnpuHoldMemory(operands.data(), operands.size(), &hold), "hostnpuHoldMemory");
  return Hold(hold);
}

bool overlap(const Buffer& a, const Buffer& b) {
  return a.data < b.data + b.bytes() && b.data < a.data + a.bytes();
}

std::string message_of(const std::exception& error) {
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  return own == nullptr ? error.what() : own->what_without_backtrace();
}

}  // namespace

Operation::Operation(c10::Stream stream, std::vector<at::Tensor> tensors,
                     std::shared_future<void> outcome)
    : stream_(stream),
      event_(record_event(stream)),
      tensors_(std::move(tensors)),
      outcome_(std::move(outcome)) {}

Operation::~Operation() {
  if (finished_ || !has_ended()) return;
  try {
    outcome_.get();
  } catch (const std::exception& error) {
    TORCH_WARN("A call that was never waited for has failed. ", message_of(error));
  }
}

bool Operation::has_ended(Timeout patience) const {
  return outcome_.wait_for(patience) == std::future_status::ready;
}

std::exception_ptr Operation::finish() {
  std::exception_ptr failure;
  try {
    outcome_.get();
  } catch (...) {
    failure = std::current_exception();
  }
  if (!finished_.exchange(true)) tensors_.clear();
  return failure;
}

void Operation::order_current_stream() const {
  check(aclrtStreamWaitEvent(current_stream(stream_.device_index()), event_.get()),
        "aclrtStreamWaitEvent");
}

void Operation::order_host() const {
  bind_device(stream_.device_index());
  check(aclrtSynchronizeEvent(event_.get()), "aclrtSynchronizeEvent");
}

Communicator::Communicator(Membership group, std::unique_ptr<Transport> transport)
    : group_(std::move(group)), transport_(std::move(transport)) {}

Communicator::~Communicator() { close({}); }

std::shared_ptr<Operation> Communicator::start(Call call, Timeout timeout) {
  check_health(call.name());
  const std::optional<Call::Pairing> pairing = call.pairing();
  const c10::Stream current = current_torch_stream(call.device());
  const c10::Stream stream =
      stream_for(current.device_index(), pairing ? pairing->peer : kAllRanks);
  wait_stream(stream, current);
  Hold hold = declare(call, acl_stream(stream));
  for (const at::Tensor& tensor : call.tensors()) {
    record_stream(tensor.storage().data_ptr(), stream);
  }

  Plan plan = call.take_plan();
  if (pairing) {
    (pairing->sending ? plan.sends : plan.receives).front().channel = channel_of(pairing->tag);
  }

  // Released after the lock: that can free a tensor or warn, and so run Python.
  std::list<std::shared_ptr<Operation>> ended;
  const std::lock_guard lock(mutex_);
  for (auto next = under_way_.begin(); next != under_way_.end();) {
    const auto entry = next++;
    if ((*entry)->has_ended()) ended.splice(ended.end(), under_way_, entry);
  }

  std::packaged_task<void()> job(
      [this, timeout, device = stream.device_index(), paired = pairing.has_value(),
       plan = std::move(plan), hold = std::move(hold),
       refusal = pairing ? std::string() : std::exchange(refusal_, {})]() mutable {
        const Hold held = std::move(hold);
        bind_device(device);  // Error messages name it.
        run(plan, paired, refusal, timeout);
      });
  auto operation = std::make_shared<Operation>(stream, call.tensors(), job.get_future());
  lanes_.post(pairing ? lane_of(*pairing) : 0, std::move(job));
  under_way_.push_back(operation);
  return operation;
}

void Communicator::note_refusal(std::string_view reason) {
  const std::lock_guard lock(mutex_);
  refusal_ = reason.substr(0, reason.find('\n'));
}

void Communicator::close(Timeout patience) {
  std::list<std::shared_ptr<Operation>> operations;
  {
    const std::lock_guard lock(mutex_);
    operations.swap(under_way_);
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (const auto& operation : operations) {
    operation->has_ended(std::chrono::ceil<Timeout>(deadline - std::chrono::steady_clock::now()));
  }
  fail("it was shut down");
  transport_->abort();
  // The jobs refer to this object.
  for (const auto& operation : operations) {
    while (!operation->has_ended(std::chrono::seconds(1))) {
    }
  }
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

void Communicator::run(const Plan& plan, bool paired, std::string_view refusal, Timeout timeout) {
  check_health(plan.name);
  try {
    if (paired) {
      agree_with_peer(plan, group_, *transport_, timeout);
      transport_->exchange(plan.sends, plan.receives, timeout);
    } else {
      agree_with_all(plan, refusal, group_, *transport_, timeout);
      transfer(plan, timeout);
    }
  } catch (const Disagreement&) {
    throw;
  } catch (const std::exception& error) {
    const std::string reason =
        c10::str(plan.passed, " failed on rank ", group_.global_ranks[group_.rank],
                 ". Another rank may have ended, or not made its call within the timeout of ",
                 timeout.count(), " ms. The transport says: ", message_of(error));
    fail(reason);
    C10_THROW_ERROR(DistBackendError, reason);
  }
}

void Communicator::transfer(const Plan& plan, Timeout timeout) {
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::vector<Buffer> own_sources;
  std::vector<Buffer> own_targets;
  std::list<std::vector<std::byte>> copies;

  const auto stays_put = [&](const Message& receive, const Buffer& source) {
    return receive.peer == group_.rank && receive.buffer.data == source.data &&
           std::ranges::any_of(plan.sends, [&](const Message& send) {
             return send.peer == group_.rank && send.buffer.data == source.data;
           });
  };
  for (Message send : plan.sends) {
    Buffer& source = send.buffer;
    if (source.count == 0) continue;
    // An input is copied only if an output overwrites it, as in an all-to-all in place.
    if (std::ranges::any_of(plan.receives, [&](const Message& receive) {
          return overlap(receive.buffer, source) && !stays_put(receive, source);
        })) {
      source.data = copies.emplace_back(source.data, source.data + source.bytes()).data();
    }
    send.peer == group_.rank ? own_sources.push_back(source) : sends.push_back(send);
  }
  for (const Message& receive : plan.receives) {
    if (receive.buffer.count == 0) continue;
    receive.peer == group_.rank ? own_targets.push_back(receive.buffer)
                                : receives.push_back(receive);
  }

  transport_->exchange(sends, receives, timeout);
  for (size_t index = 0; index < own_sources.size(); ++index) {
    const Buffer& source = own_sources[index];
    if (own_targets[index].data != source.data) {
      std::memcpy(own_targets[index].data, source.data, source.bytes());
    }
  }
  for (const Reduction& reduction : plan.reductions) {
    hccl::run(reduction, group_.size(), *transport_, timeout);
  }
}

void Communicator::fail(std::string reason) {
  const std::lock_guard lock(mutex_);
  if (failure_.empty()) failure_ = std::move(reason);
}

void Communicator::check_health(const std::string& name) {
  std::unique_lock lock(mutex_);
  const std::string failure = failure_;
  lock.unlock();
  TORCH_CHECK_WITH(DistBackendError, failure.empty(), name,
                   ": The process group can no longer be used, because ", failure);
}

}  // namespace hostnpu::backend::hccl
