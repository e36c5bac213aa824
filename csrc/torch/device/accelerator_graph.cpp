// Our graphs behind torch.accelerator.Graph, where PyTorch has that.
#if __has_include(<ATen/core/GraphImplInterface.h>)
#include <ATen/core/GraphImplInterface.h>

#include "torch/device/graph.h"

// PyTorch's registration macro names its registry without a namespace.
namespace at {
namespace {

class NpuGraph final : public GraphImplInterface {
 public:
  explicit NpuGraph(const GraphImplArgs& /*arguments*/) {}

  void capture_begin(MempoolId_t pool, GraphCaptureMode mode) override {
    graph_.begin(pool.first + pool.second,
                 mode == GraphCaptureMode::Relaxed       ? ACL_MODEL_RI_CAPTURE_MODE_RELAXED
                 : mode == GraphCaptureMode::ThreadLocal ? ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL
                                                         : ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  }

  void capture_end() override { graph_.end(); }
  void replay() override { graph_.replay(); }
  void reset() override { graph_.reset(); }
  MempoolId_t pool() const override { return {0, graph_.pool()}; }
  void debug_dump(const std::string& path) override { graph_.dump(path); }

  // A graph can be replayed, and dumped, as soon as its capture has ended.
  void instantiate() override {}
  void enable_debug_mode() override {}

 private:
  hostnpu::backend::Graph graph_;
};

}  // namespace

REGISTER_GRAPH_IMPL(NPU, NpuGraph)

}  // namespace at
#endif
