// The runtime's record of launches.
#include "torch/client/trace.h"

#include <pybind11/stl.h>

#include "python/observer/bindings.h"
#include "torch/client/dtype.h"

namespace hostnpu::python {
namespace {

using backend::Trace;

// A torch.dtype, or else the int that torch_npu uses for a type that PyTorch lacks.
py::object to_python(aclDataType type, const py::module_& torch) {
  if (type == ACL_DT_UNDEFINED) return py::none();
  if (const auto found = backend::from_acl(type)) {
    return torch.attr(py::str(c10::getDtypeNames(*found).first));
  }
  return py::int_(256 + type);
}

// Each launch as a tuple of the fields of hostnpu.Launch.
py::list drain(Trace& trace) {
  const py::module_ torch = py::module_::import("torch");
  py::list result;
  for (const backend::TracedLaunch& launch : trace.drain()) {
    py::list dtypes;
    py::list shapes;
    for (const auto& operand : launch.operands) {
      dtypes.append(to_python(operand.dtype, torch));
      shapes.append(py::tuple(py::cast(operand.shape)));
    }
    result.append(py::make_tuple(launch.name, launch.route_name(), py::tuple(dtypes),
                                 py::tuple(shapes), launch.device, launch.stream, launch.start_ns,
                                 launch.duration_ns));
  }
  return result;
}

}  // namespace

void bind_trace(py::module_& module) {
  py::class_<Trace>(module, "Trace")
      .def(py::init())
      .def("stop", &Trace::stop)
      .def("drain", drain)
      .def("dropped", &Trace::dropped);
}

}  // namespace hostnpu::python
