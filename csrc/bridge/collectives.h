// What libhccl.so asks of the module that has PyTorch's Gloo. Every function may throw.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "hostnpu/hostnpu.h"

namespace hostnpu::bridge {

struct DeviceRange {
  const void* address;
  int64_t count;
  aclDataType dtype;
};

struct CollectiveRequest {
  enum class Kind : uint8_t {
    AllReduce,
    Reduce,
    ReduceScatter,
    Broadcast,
    AllGather,
    Scatter,
    AllToAll,
    Send,
    Receive,
  };

  Kind kind;
  // Each has one range, one for each rank, or none if this rank has no such part.
  std::vector<DeviceRange> inputs{};
  std::vector<DeviceRange> outputs{};
  int rank = 0;       // The root or the peer.
  int reduction = 0;  // An HcclReduceOp.
};

// Destroying it cancels the calls under way.
class Communicator {
 public:
  virtual ~Communicator() = default;

  // Returns at once. The call has ended once the hold is released.
  virtual hostnpuHold* start(const CollectiveRequest& request, aclrtStream stream) = 0;

  // Whether a failure has put the ranks out of step for good.
  virtual bool is_broken() = 0;
};

struct Collectives {
  using OnFailure = std::function<void(const std::string& message)>;

  // A text that tells the other ranks where to meet.
  std::string (*new_root)();
  // Waits for all ranks. `on_failure` is called on any thread, before the hold is released.
  std::unique_ptr<Communicator> (*connect)(const std::string& root, int rank, int ranks,
                                           OnFailure on_failure);
};

}  // namespace hostnpu::bridge

// In libhccl.so. The module calls it when Python imports it.
extern "C" void hostnpuProvideCollectives(const hostnpu::bridge::Collectives* collectives);
