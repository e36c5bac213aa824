// The switches of the arithmetic, formats, and the rules that Python applies.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include "hostnpu/numerics.h"
#include "python/bindings.h"
#include "torch/client/status.h"
#include "torch/device/numerics.h"
#include "torch/rules/formats.h"
#include "torch/rules/modes.h"
#include "torch/rules/tables.h"

namespace hostnpu::python {
namespace {

template <class T>
void bind_switch(py::module_& module, const char* name, std::atomic<T>& value) {
  module.def(name, [&value] { return value.load(); });
  module.def(name, [&value](T given) { value = given; });
}

// FX gives the code of its graphs such names.
bool runs_compiled_graph() {
  if (Py_IsInitialized() == 0) return false;
  const py::gil_scoped_acquire gil;
  auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (int depth = 0; depth < 3 && frame && !frame.is_none(); ++depth) {
    const py::object file = frame.attr("f_code").attr("co_filename");
    if (file.attr("startswith")("<eval_with_key>").cast<bool>()) return true;
    frame = frame.attr("f_back");
  }
  return false;
}

}  // namespace

void bind_rules(py::module_& module) {
  backend::set_compiled_graph_probe(runs_compiled_graph);
  module.def("tolerate", torch::wrap_pybind_function(backend::tolerate));
  module.def("gives_contiguous", [](const std::string& name, const std::string& overload) {
    const auto op = c10::Dispatcher::singleton().findSchema({name, overload});
    return op && name.starts_with("aten::") && backend::gives_contiguous(*op);
  });

  backend::NumericSwitches& switches = backend::numeric_switches;
  bind_switch(module, "matmul_hf32", switches.matmul_hf32);
  bind_switch(module, "conv_hf32", switches.conv_hf32);
  bind_switch(module, "allows_float16", switches.allows_float16);
  bind_switch(module, "cube_math_type", switches.cube_math_type);
  bind_switch(module, "compatible", switches.compatible);
  module.def("saturates", backend::saturates);
  module.def("overflow_flag", [] {
    bool flag = false;
    backend::check(hostnpuGetOverflowFlag(&flag), "hostnpuGetOverflowFlag");
    return flag;
  });
  module.def("clear_overflow_flag", hostnpuClearOverflowFlag);

  bind_switch(module, "allows_tiled_formats", backend::allows_tiled_formats);
  module.def("base_format", [](int format) -> int {
    return backend::base_format(static_cast<aclFormat>(format));
  });
  module.def("format_of", [](const c10::Storage& storage) -> std::optional<int> {
    return backend::format_of(storage);
  });
  module.def("set_format", [](const c10::Storage& storage, int format) {
    backend::set_format(storage, static_cast<aclFormat>(format));
  });
  module.def("refuses_tiled", [](const std::string& name, const at::Tensor& tensor) {
    return backend::is_tiled(tensor) &&
           backend::has_word(backend::kAdapterNames.untiled_only, name);
  });
}

}  // namespace hostnpu::python
