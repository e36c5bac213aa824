// The topics of the module that watches the runtime, under either adapter.
#pragma once

#include <pybind11/pybind11.h>

namespace hostnpu::python {

namespace py = pybind11;

void bind_findings(py::module_& module);
void bind_tasks(py::module_& module);
void bind_trace(py::module_& module);

}  // namespace hostnpu::python
