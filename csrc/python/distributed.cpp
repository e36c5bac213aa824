// The hccl backend. Python sees it as c10d's base class, whose methods are all that it has.
#include <pybind11/chrono.h>
#include <torch/csrc/utils/pybind.h>

#include "python/bindings.h"
#include "torch/distributed/process_group.h"
#include "torch/distributed/traffic.h"

namespace hostnpu::python {

void bind_distributed(py::module_& module) {
  module.def("hccl_backend", &backend::hccl::make_backend);
  module.def("lone_hccl_backend", &backend::hccl::make_lone_backend);
  module.def("collective_traffic", [] {
    py::list rows;
    for (const auto& [name, traffic] : backend::hccl::traffic_by_name()) {
      rows.append(py::make_tuple(name, traffic.calls, traffic.bytes, traffic.largest));
    }
    return rows;
  });
}

}  // namespace hostnpu::python
