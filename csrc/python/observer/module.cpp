#include "python/observer/bindings.h"

PYBIND11_MODULE(_observer, module) {
  module.doc() = "The runtime's findings and traces. Loading it registers no device.";
  hostnpu::python::bind_findings(module);
  hostnpu::python::bind_tasks(module);
  hostnpu::python::bind_trace(module);
}
