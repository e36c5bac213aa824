// Moves the data of a group's calls. A queued task shares it, and so may outlive the group.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "torch/collectives/agreement.h"
#include "torch/collectives/collective.h"
#include "torch/collectives/lanes.h"

namespace hostnpu::backend::hccl {

class Exchange {
 public:
  Exchange(Membership group, std::unique_ptr<Transport> transport);

  bool has_peers() const { return transport_->has_peers(); }
  Lanes& lanes() { return lanes_; }

  // Waits for the other ranks, so it belongs on a lane.
  void run(const Schedule& schedule, bool paired, std::string_view refusal, Timeout timeout);

  // Why an earlier call has failed, or nothing. The second throws if one has.
  std::string failure();
  void check_health(const std::string& name);
  void abort();

 private:
  void reduce_while_agreeing(const Schedule& schedule, std::string_view refusal, Timeout timeout);
  void transfer(const Schedule& schedule, Timeout timeout);
  void fail(std::string reason);

  Membership group_;
  std::unique_ptr<Transport> transport_;
  bool is_dry_ = false;
  Lanes lanes_;
  std::mutex mutex_;
  std::string failure_;  // After one, the ranks may be out of step for good.
};

}  // namespace hostnpu::backend::hccl
