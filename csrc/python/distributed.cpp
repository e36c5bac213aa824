// The hccl backend. Python sees it as c10d's base class, whose methods are all that it has.
#include <pybind11/chrono.h>
#include <torch/csrc/utils/pybind.h>

#include "python/bindings.h"
#include "torch/distributed/process_group.h"

namespace hostnpu::python {

void bind_distributed(py::module_& module) {
  module.def("hccl_backend", &backend::hccl::make_backend);
}

}  // namespace hostnpu::python
