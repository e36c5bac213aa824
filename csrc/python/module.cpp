#include "python/bindings.h"
#include "torch/host/route.h"

PYBIND11_MODULE(_C, module) {
  module.doc() = "The npu backend. Loading it registers the device.";
  hostnpu::backend::register_host_route();
  hostnpu::python::bind_devices(module);
  hostnpu::python::bind_distributed(module);
  hostnpu::python::bind_graphs(module);
  hostnpu::python::bind_launch(module);
  hostnpu::python::bind_memory(module);
  hostnpu::python::bind_peak(module);
  hostnpu::python::bind_rules(module);
  hostnpu::python::bind_shutdown(module);
  hostnpu::python::bind_snapshot(module);
}
