// What a dry run knows of the memory peak.
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include "python/bindings.h"
#include "python/observer/place.h"
#include "torch/client/status.h"
#include "torch/device/allocator.h"
#include "torch/device/block_cache.h"
#include "torch/device/devices.h"

namespace hostnpu::python {
namespace {

using namespace backend;
using namespace pybind11::literals;

py::tuple describe_origin(const Origin& origin) {
  return py::make_tuple(place_of(origin.source), origin.node);
}

}  // namespace

void bind_peak(py::module_& module) {
  module.def("report_assumption", [](const char* message) {
    check(hostnpuReportFinding(HOSTNPU_FINDING_ASSUMED, message, nullptr), "hostnpuReportFinding");
  });
  module.def("set_default_use", [](int use) { set_default_use(static_cast<Use>(use)); });
  module.def("label_memory", [](const at::Tensor& tensor, int use) {
    if (tensor.has_storage()) label(tensor.storage().data_ptr(), static_cast<Use>(use));
  });
  module.def("overdrafts", [](c10::DeviceIndex device) {
    return block_cache(resolve_device(device)).overdrafts();
  });
  module.def("memory_peak", [](c10::DeviceIndex device) {
    const Peak peak = block_cache(resolve_device(device)).peak();
    py::list tenants;
    for (const Tenant& tenant : peak.tenants) {
      tenants.append(py::make_tuple(describe_origin(tenant.origin),
                                    static_cast<int>(tenant.origin.use), tenant.size));
    }
    return py::make_tuple(peak.allocated, peak.reserved, describe_origin(peak.origin), tenants);
  });
}

}  // namespace hostnpu::python
