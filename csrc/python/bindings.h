// The topics of the extension module. Each has a file of its own.
#pragma once

#include <pybind11/pybind11.h>

namespace hostnpu::python {

namespace py = pybind11;

void bind_devices(py::module_& module);
void bind_distributed(py::module_& module);
void bind_graphs(py::module_& module);
void bind_launch(py::module_& module);
void bind_memory(py::module_& module);
void bind_peak(py::module_& module);
void bind_snapshot(py::module_& module);
void bind_rules(py::module_& module);
void bind_shutdown(py::module_& module);

}  // namespace hostnpu::python
