// The topics of the extension module. Each has a file of its own.
#pragma once

#include <pybind11/pybind11.h>

namespace hostnpu::python {

namespace py = pybind11;

}  // namespace hostnpu::python
