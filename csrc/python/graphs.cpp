// Graphs, their task groups and external events, and private memory pools.
#include <ATen/ops/from_blob.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include "python/bindings.h"
#include "torch/client/status.h"
#include "torch/device/devices.h"
#include "torch/device/event.h"
#include "torch/device/graph.h"
#include "torch/device/streams.h"

namespace hostnpu::python {
namespace {

using namespace backend;

struct TaskGroupHandle {
  aclrtTaskGrp handle = nullptr;
};

class ExternalEvent {
 public:
  // A record may run the rest of a replay, and so meet its faults. They are its stream's.
  void record(c10::Stream stream) { call(aclrtRecordEvent, stream, "aclrtRecordEvent"); }
  void reset(c10::Stream stream) { call(aclrtResetEvent, stream, "aclrtResetEvent"); }
  void wait(c10::Stream stream) {
    const auto wait = [](aclrtEvent event, aclrtStream waiter) {
      return aclrtStreamWaitEvent(waiter, event);
    };
    call(wait, stream, "aclrtStreamWaitEvent");
  }

 private:
  void call(aclError (*function)(aclrtEvent, aclrtStream), c10::Stream stream, const char* name) {
    aclrtStream handle = acl_stream(stream);
    std::call_once(created_, [&] {
      aclrtEvent event = nullptr;
      check(aclrtCreateEventWithFlag(&event, ACL_EVENT_EXTERNAL), "aclrtCreateEventWithFlag");
      event_.reset(event);
    });
    check(function(event_.get(), handle), name);
  }

  std::once_flag created_;
  Event event_;
};

at::Tensor weak_alias(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_privateuseone(), "Expected an npu tensor, but got one on ",
              tensor.device());
  return at::for_blob(tensor.mutable_data_ptr(), tensor.sizes())
      .strides(tensor.strides())
      .options(tensor.options())
      .target_device(tensor.device())
      .make_tensor();
}

void bind_graph(py::module_& module) {
  using torch::wrap_pybind_function_no_gil;
  py::class_<Graph>(module, "Graph")
      .def(py::init())
      .def("begin", wrap_pybind_function_no_gil([](Graph& graph, PoolId pool, int mode) {
             graph.begin(pool, static_cast<aclmdlRICaptureMode>(mode));
           }))
      .def("end", wrap_pybind_function_no_gil([](Graph& graph) { graph.end(); }))
      .def("replay", wrap_pybind_function_no_gil([](Graph& graph) { graph.replay(); }))
      .def("reset", wrap_pybind_function_no_gil([](Graph& graph) { graph.reset(); }))
      .def("pool", &Graph::pool)
      .def("dump", &Graph::dump);
  module.def("is_capturing", [] { return is_initialized() && is_capturing(current_stream(-1)); });
  module.def("weak_alias", torch::wrap_pybind_function(weak_alias));
  module.def("task_queue_level", [] { return task_queue_level.load(); });
  module.def("task_queue_level", [](int level) { task_queue_level = level; });
  // PyTorch binds this only in its builds for CUDA.
  module.def("forbid_access", [](const c10::Storage& storage, const std::string& message) {
    storage.unsafeGetStorageImpl()->release_data_and_set_meta_custom_data_ptr_error_msg_(message);
  });
}

void bind_updates(py::module_& module) {
  using torch::wrap_pybind_function_no_gil;
  py::class_<ExternalEvent> event(module, "ExternalEvent");
  event.def(py::init());
  for (const auto& [name, method] :
       {std::pair("record", &ExternalEvent::record), std::pair("wait", &ExternalEvent::wait),
        std::pair("reset", &ExternalEvent::reset)}) {
    event.def(name, [method = method](ExternalEvent& self, c10::Stream stream) {
      HANDLE_TH_ERRORS
      const py::gil_scoped_release released;
      (self.*method)(stream);
      END_HANDLE_TH_ERRORS_PYBIND
    });
  }

  const py::class_<TaskGroupHandle> handle(module, "TaskGroupHandle");
  module.def("begin_task_group", wrap_pybind_function_no_gil([](c10::Stream stream) {
               check(aclmdlRICaptureTaskGrpBegin(acl_stream(stream)),
                     "aclmdlRICaptureTaskGrpBegin");
             }));
  module.def("end_task_group", wrap_pybind_function_no_gil([](c10::Stream stream) {
               TaskGroupHandle group;
               check(aclmdlRICaptureTaskGrpEnd(acl_stream(stream), &group.handle),
                     "aclmdlRICaptureTaskGrpEnd");
               return group;
             }));
  module.def("begin_task_update",
             wrap_pybind_function_no_gil([](c10::Stream stream, TaskGroupHandle group) {
               check(aclmdlRICaptureTaskUpdateBegin(acl_stream(stream), group.handle),
                     "aclmdlRICaptureTaskUpdateBegin");
             }));
  module.def("end_task_update", wrap_pybind_function_no_gil([](c10::Stream stream) {
               check(aclmdlRICaptureTaskUpdateEnd(acl_stream(stream)),
                     "aclmdlRICaptureTaskUpdateEnd");
             }));
}

}  // namespace

void bind_graphs(py::module_& module) {
  bind_graph(module);
  bind_updates(module);
  module.def("new_pool", new_pool);
  module.def("retain_pool", retain_pool);
  module.def("release_pool", release_pool);
  module.def("pool_users", pool_users);
  module.def("begin_using_pool", begin_using_pool);
  module.def("end_using_pool", end_using_pool);
}

}  // namespace hostnpu::python
