// A graph of the runtime, with what PyTorch adds: a memory pool, and new random numbers at each
// replay.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "torch/device/generator.h"
#include "torch/device/pools.h"

namespace hostnpu::backend {

// Also for a capture that was begun through the C API.
bool is_capturing(aclrtStream stream);

// What the program has set, or -1 while TASK_QUEUE_ENABLE holds. Only a capture depends on it.
inline std::atomic<int> task_queue_level{-1};

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  static bool any_capturing();
  // The graph into which the stream's work goes, if any.
  static Graph* capturing(c10::Stream stream);

  // These three act on the current stream. With kSharedPool, the graph gets a pool of its own.
  void begin(PoolId pool, aclmdlRICaptureMode mode);
  void end();
  void replay();

  // Also ends a capture that is open.
  void reset();
  PoolId pool() const;
  void dump(const std::string& path) const;

  // As `next_draw`, for an operator that is being captured.
  Draw draw(const at::Generator& generator, int64_t increment);

 private:
  struct Randomness {
    at::Generator generator;
    at::Tensor state;  // A RandomState, which each replay writes first.
    int64_t consumed = 0;
  };

  void require_capture(const char* call) const;
  aclError close();

  aclmdlRI handle_ = nullptr;
  std::optional<c10::Stream> open_on_;
  c10::DeviceIndex device_ = -1;
  PoolId pool_ = kSharedPool;
  std::vector<Randomness> randomness_;
};

}  // namespace hostnpu::backend
