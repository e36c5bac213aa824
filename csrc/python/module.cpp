#include "python/bindings.h"

PYBIND11_MODULE(_C, module) {
  module.doc() = "The npu backend. Loading it registers the device.";
  hostnpu::python::bind_devices(module);
  hostnpu::python::bind_memory(module);
  hostnpu::python::bind_trace(module);
}
