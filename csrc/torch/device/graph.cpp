#include "torch/device/graph.h"

#include <ATen/ops/from_blob.h>
#include <c10/util/env.h>

#include <atomic>
#include <cstring>
#include <unordered_map>

#include "hostnpu/hostnpu.h"
#include "torch/client/status.h"
#include "torch/client/task.h"
#include "torch/device/devices.h"
#include "torch/device/streams.h"
#include "torch/tensor/extent.h"

namespace hostnpu::backend {
namespace {

struct OpenGraphs {
  std::mutex mutex;
  std::unordered_map<aclmdlRI, Graph*> by_handle;
};

OpenGraphs& open_graphs() {
  static auto* const graphs = new OpenGraphs;
  return *graphs;
}

std::atomic<int> open_graph_count = 0;

aclmdlRI capture_of(aclrtStream stream) {
  aclmdlRICaptureStatus status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  aclmdlRI handle = nullptr;
  check(aclmdlRICaptureGetInfo(stream, &status, &handle), "aclmdlRICaptureGetInfo");
  return handle;
}

// Not from the graph's pool, whose free blocks its earlier tasks overwrite.
at::Tensor new_random_state(c10::DeviceIndex device) {
  void* address = nullptr;
  check(aclrtMalloc(&address, sizeof(RandomState), ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  const auto release = [](void* kept) {
    if (!is_in_bad_fork()) aclrtFree(kept);
  };
  const c10::Device place(kDeviceType, device);
  return at::from_blob(address, {2}, release, at::dtype(c10::kLong).device(place), place);
}

}  // namespace

bool is_capturing(aclrtStream stream) { return capture_of(stream) != nullptr; }

Graph::~Graph() {
  if (is_in_bad_fork()) return;
  try {
    reset();
  } catch (const std::exception& error) {
    TORCH_WARN("Could not destroy an NPUGraph: ", message_of(error));
  }
}

bool Graph::any_capturing() { return open_graph_count.load(std::memory_order_relaxed) != 0; }

Graph* Graph::capturing(c10::Stream stream) {
  if (!any_capturing()) return nullptr;
  aclmdlRI handle = capture_of(acl_stream(stream));
  const std::lock_guard lock(open_graphs().mutex);
  const auto found = open_graphs().by_handle.find(handle);
  return found != open_graphs().by_handle.end() ? found->second : nullptr;
}

void Graph::begin(PoolId pool, aclmdlRICaptureMode mode) {
  const int level = task_queue_level;
  TORCH_CHECK(level < 0 ? c10::utils::get_env("TASK_QUEUE_ENABLE") != "2" : level != 2,
              "A graph cannot be captured with TASK_QUEUE_ENABLE=2. Set it to 1 or 0.",
              error_line(ErrorCode::Unsupported));
  TORCH_CHECK(handle_ == nullptr,
              "This NPUGraph already owns a captured graph. Call reset(), or make a new one.");
  initialize();
  const c10::Stream stream = current_torch_stream(-1);
  TORCH_CHECK(stream != default_torch_stream(-1),
              "NPU graphs must be captured on a non-default stream. Use torch.npu.graph, or make "
              "another stream the current one. A replay may go on any stream.");
  aclrtStream origin = acl_stream(stream);
  check(aclmdlRICaptureBegin(origin, mode), "aclmdlRICaptureBegin");
  handle_ = capture_of(origin);
  open_on_ = stream;
  device_ = stream.device_index();
  pool_ = pool != kSharedPool ? pool : new_pool();
  retain_pool(pool_);
  check(hostnpuSetGraphPool(handle_, pool_), "hostnpuSetGraphPool");
  const std::lock_guard lock(open_graphs().mutex);
  open_graphs().by_handle.emplace(handle_, this);
  ++open_graph_count;
}

aclError Graph::close() {
  const std::optional<c10::Stream> stream = std::exchange(open_on_, std::nullopt);
  if (!stream) return ACL_SUCCESS;
  {
    const std::lock_guard lock(open_graphs().mutex);
    open_graphs().by_handle.erase(handle_);
  }
  const aclError status = aclmdlRICaptureEnd(acl_stream(*stream), &handle_);
  --open_graph_count;
  return status;
}

void Graph::end() {
  TORCH_CHECK(open_on_.has_value(), "capture_end() was called before capture_begin().");
  TORCH_CHECK(current_torch_stream(-1) == open_on_,
              "Capture must end on the same stream it began on.");
  if (const aclError status = close(); status != ACL_SUCCESS) {
    reset();
    throw_status(status, "aclmdlRICaptureEnd");
  }
}

void Graph::replay() {
  require_capture("replay");
  aclrtStream stream = current_stream(device_);
  for (const Randomness& each : randomness_) {
    const RandomState now = next_draw(each.generator, device_, each.consumed).state;
    const auto write = [now](const hostnpuTaskRun& run) {
      std::memcpy(run.hosts[0], &now, sizeof now);
    };
    submit_task(nullptr, operand_of(each.state, HOSTNPU_ACCESS_WRITE), write, stream);
  }
  check(aclmdlRIExecuteAsync(handle_, stream), "aclmdlRIExecuteAsync");
  finish_launch(stream, "aclmdlRIExecuteAsync");
}

void Graph::reset() {
  if (close() != ACL_SUCCESS) aclGetRecentErrMsg();  // Nobody wants this capture any more.
  if (aclmdlRI handle = std::exchange(handle_, nullptr)) {
    check(aclmdlRIDestroy(handle), "aclmdlRIDestroy");
  }
  if (pool_ != kSharedPool) release_pool(std::exchange(pool_, kSharedPool));
  randomness_.clear();
}

PoolId Graph::pool() const {
  if (!open_on_) require_capture("pool");
  return pool_;
}

void Graph::dump(const std::string& path) const {
  require_capture("debug_dump");
  check(aclmdlRIDebugJsonPrint(handle_, path.c_str(), 0), "aclmdlRIDebugJsonPrint");
}

Draw Graph::draw(const at::Generator& generator, int64_t increment) {
  auto found = std::ranges::find(randomness_, generator, &Randomness::generator);
  if (found == randomness_.end()) {
    found = randomness_.insert(found, {generator, new_random_state(device_)});
  }
  const int64_t offset = std::exchange(found->consumed, found->consumed + increment);
  return {{0, offset}, found->state.narrow(0, 0, 1), found->state.narrow(0, 1, 1)};
}

void Graph::require_capture(const char* call) const {
  TORCH_CHECK(handle_ != nullptr && !open_on_, "Called NPUGraph.", call,
              " without a preceding successful capture.");
}

}  // namespace hostnpu::backend
