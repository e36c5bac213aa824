#include "torch/collectives/exchange.h"

#include <algorithm>
#include <cstring>
#include <list>

#include "hostnpu/dry.h"
#include "torch/client/dtype.h"
#include "torch/client/status.h"

namespace hostnpu::backend::hccl {
namespace {

bool overlap(const Buffer& a, const Buffer& b) {
  return a.data < b.data + b.bytes() && b.data < a.data + a.bytes();
}

// Both ends of a message know its size, so all ranks of a dry run leave out the same ones.
Schedule without_large_parts(Schedule schedule) {
  const auto is_large = [](const Message& message) {
    return !hostnpuIsSmall(to_acl(message.buffer.dtype), message.buffer.count);
  };
  std::erase_if(schedule.sends, is_large);
  std::erase_if(schedule.receives, is_large);
  std::erase_if(schedule.reductions, [](const Reduction& reduction) {
    int64_t count = 0;
    for (const Buffer& input : reduction.inputs) count += input.count;
    return !hostnpuIsSmall(to_acl(reduction.output.dtype), count);
  });
  return schedule;
}

// Whether all of its data fits into what the ranks send each other to compare their calls.
bool fits_enclosure(const Schedule& schedule) {
  if (!schedule.consistent || schedule.reductions.size() != 1 || !schedule.sends.empty() ||
      !schedule.receives.empty()) {
    return false;
  }
  const size_t bytes = wire_bytes(schedule.reductions.front());
  return bytes > 0 && bytes <= sizeof(Enclosure);
}

}  // namespace

Exchange::Exchange(Membership group, std::unique_ptr<Transport> transport)
    : group_(std::move(group)), transport_(std::move(transport)) {
  check(hostnpuIsDryRun(&is_dry_), "hostnpuIsDryRun");
}

void Exchange::run(const Schedule& schedule, bool paired, std::string_view refusal,
                   Timeout timeout) {
  check_health(schedule.name);
  try {
    if (!transport_->has_peers()) {
      if (!schedule.consistent) {
        throw Disagreement({__func__, __FILE__, __LINE__}, "This rank called " + schedule.passed);
      }
    } else if (paired) {
      agree_with_peer(schedule, group_, *transport_, timeout);
    } else if (!is_dry_ && fits_enclosure(schedule)) {
      return reduce_while_agreeing(schedule, refusal, timeout);
    } else {
      agree_with_all(schedule, refusal, group_, *transport_, timeout);
    }
    std::optional<Schedule> reduced;
    if (is_dry_) reduced = without_large_parts(schedule);
    const Schedule& moved = reduced ? *reduced : schedule;
    paired ? transport_->exchange(moved.sends, moved.receives, timeout) : transfer(moved, timeout);
  } catch (const Disagreement&) {
    throw;
  } catch (const std::exception& error) {
    const std::string reason =
        c10::str(schedule.passed, " failed on rank ", group_.global_ranks[group_.rank],
                 ". Another rank may have ended, or not made its call within the timeout of ",
                 timeout.count(), " ms. The transport says: ", message_of(error));
    fail(reason);
    C10_THROW_ERROR(DistBackendError, reason);
  }
}

// Every rank combines the same terms in the order of the ranks, and so gets the same bits.
void Exchange::reduce_while_agreeing(const Schedule& schedule, std::string_view refusal,
                                     Timeout timeout) {
  const auto all_reduce = [&](Buffer values, Combine combine) {
    Enclosure own{};
    std::memcpy(own.data(), values.data, values.bytes());
    std::vector<Enclosure> all =
        agree_with_all(schedule, refusal, group_, *transport_, timeout, own);
    std::memcpy(values.data, all.front().data(), values.bytes());
    for (Enclosure& term : std::span(all).subspan(1)) {
      accumulate(values, {term.data(), values.count, values.dtype}, combine);
    }
  };
  hccl::run(schedule.reductions.front(), group_.size(), all_reduce, /*may_work_in_place=*/false);
}

void Exchange::transfer(const Schedule& schedule, Timeout timeout) {
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::vector<Buffer> own_sources;
  std::vector<Buffer> own_targets;
  std::list<std::vector<std::byte>> copies;

  const auto stays_put = [&](const Message& receive, const Buffer& source) {
    return receive.peer == group_.rank && receive.buffer.data == source.data &&
           std::ranges::any_of(schedule.sends, [&](const Message& send) {
             return send.peer == group_.rank && send.buffer.data == source.data;
           });
  };
  for (Message send : schedule.sends) {
    Buffer& source = send.buffer;
    if (source.count == 0) continue;
    // An input is copied only if an output overwrites it, as in an all-to-all in place.
    if (std::ranges::any_of(schedule.receives, [&](const Message& receive) {
          return overlap(receive.buffer, source) && !stays_put(receive, source);
        })) {
      source.data = copies.emplace_back(source.data, source.data + source.bytes()).data();
    }
    send.peer == group_.rank ? own_sources.push_back(source) : sends.push_back(send);
  }
  for (const Message& receive : schedule.receives) {
    if (receive.buffer.count == 0) continue;
    receive.peer == group_.rank ? own_targets.push_back(receive.buffer)
                                : receives.push_back(receive);
  }

  // An imagined peer needs to see what this rank sends to itself, as the root of a gather does.
  if (!transport_->has_peers() && sends.empty() && !own_sources.empty()) {
    sends.push_back({group_.rank, own_sources.front()});
  }
  transport_->exchange(sends, receives, timeout);
  for (size_t index = 0; index < own_sources.size(); ++index) {
    const Buffer& source = own_sources[index];
    if (own_targets[index].data != source.data) {
      std::memcpy(own_targets[index].data, source.data, source.bytes());
    }
  }
  const auto all_reduce = [&](Buffer values, Combine combine) {
    transport_->all_reduce(values, combine, timeout);
  };
  for (const Reduction& reduction : schedule.reductions) {
    hccl::run(reduction, group_.size(), all_reduce, /*may_work_in_place=*/true);
  }
}

void Exchange::abort() {
  fail("it was shut down");
  transport_->abort();
}

void Exchange::fail(std::string reason) {
  const std::lock_guard lock(mutex_);
  if (failure_.empty()) failure_ = std::move(reason);
}

std::string Exchange::failure() {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Exchange::check_health(const std::string& name) {
  const std::string reason = failure();
  TORCH_CHECK_WITH(DistBackendError, reason.empty(), name,
                   ": The process group can no longer be used, because ", reason);
}

}  // namespace hostnpu::backend::hccl
