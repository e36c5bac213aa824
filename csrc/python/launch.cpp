// The launch by name, on which the torch_npu stand-in builds its fused operators.
#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/tensor.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/library.h>

#include <deque>

#include "python/bindings.h"
#include "torch/aclnn/by_name.h"
#include "torch/aclnn/dropout.h"
#include "torch/aclnn/repeat.h"
#include "torch/device/generator.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/formats.h"

namespace hostnpu::python {
namespace {

c10::Scalar to_scalar(py::handle value) {
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::int_>(value)) return value.cast<int64_t>();
  return value.cast<double>();
}

// A number becomes a float64 constant, and a list an int64 one.
at::Tensor to_tensor(py::handle value) {
  if (THPVariable_Check(value.ptr())) return THPVariable_Unpack(value.ptr());
  if (py::isinstance<py::list>(value)) return at::tensor(value.cast<std::vector<int64_t>>());
  return c10::scalar_to_tensor(value.cast<double>());
}

c10::IValue to_argument(hostnpuParameterKind kind, py::handle value) {
  if (value.is_none() && kind < HOSTNPU_PARAMETER_DTYPE) return {};
  switch (kind) {
    case HOSTNPU_PARAMETER_TENSOR:
      return to_tensor(value);
    case HOSTNPU_PARAMETER_TENSOR_LIST:
      return value.cast<std::vector<at::Tensor>>();
    case HOSTNPU_PARAMETER_SCALAR:
      return to_scalar(value);
    case HOSTNPU_PARAMETER_SCALAR_LIST: {
      c10::List<c10::Scalar> scalars;
      for (const py::handle item : value) scalars.push_back(to_scalar(item));
      return scalars;
    }
    case HOSTNPU_PARAMETER_INT_ARRAY:
      return value.cast<std::vector<int64_t>>();
    case HOSTNPU_PARAMETER_FLOAT_ARRAY:
      return value.cast<std::vector<double>>();
    case HOSTNPU_PARAMETER_BOOL_ARRAY:
      return value.cast<std::vector<bool>>();
    case HOSTNPU_PARAMETER_STRING:
      return value.cast<std::string>();
    case HOSTNPU_PARAMETER_DTYPE:
      if (py::isinstance<py::int_>(value)) return value.cast<int64_t>();
      return value.cast<c10::ScalarType>();
    case HOSTNPU_PARAMETER_INTEGER:
      return value.cast<int64_t>();
    default:
      return value.cast<double>();
  }
}

// The arguments come by position and then by their C names. One that is left out is null.
void launch(const std::string& name, const py::args& positional, const py::kwargs& named) {
  HANDLE_TH_ERRORS
  const backend::Row* const row = backend::find_row(name);
  TORCH_CHECK_NOT_IMPLEMENTED(row != nullptr, "hostnpu has no operator named ", name);
  std::vector<c10::IValue> arguments;
  arguments.reserve(row->parameters.size());
  size_t used = 0;
  for (const hostnpuParameter& parameter : row->parameters) {
    const size_t index = arguments.size();
    py::object value = py::none();
    if (index < positional.size() || named.contains(parameter.name)) {
      value = index < positional.size() ? py::object(positional[index]) : named[parameter.name];
      ++used;
    }
    try {
      arguments.push_back(to_argument(row->kinds[index], value));
    } catch (const py::cast_error&) {
      TORCH_CHECK_TYPE(false, name, ": ", parameter.name, " is ",
                       py::repr(value).cast<std::string>(), ", but must be a ", parameter.type);
    }
  }
  TORCH_CHECK_TYPE(used == positional.size() + named.size(), name, " got arguments that its ",
                   arguments.size(), " parameters do not take");
  const py::gil_scoped_release released;
  backend::launch_row(*row, arguments);
  END_HANDLE_TH_ERRORS_PYBIND
}

// Whether the stand-in's checks of devices and formats would pass. Those take far longer.
bool are_untiled_on_one_npu(py::handle arguments) {
  std::optional<c10::Device> first;
  const auto passes = [&](py::handle value) {
    if (!THPVariable_Check(value.ptr())) return true;
    const at::Tensor& tensor = THPVariable_Unpack(value.ptr());
    if (!THPVariable_CheckExact(value.ptr()) || !tensor.is_privateuseone()) return false;
    if (!first) first = tensor.device();
    return tensor.device() == first && !backend::is_tiled(tensor);
  };
  for (const py::handle argument : arguments) {
    if (!passes(argument)) return false;
    if (!PyList_Check(argument.ptr())) continue;
    for (const py::handle item : argument) {
      if (!passes(item)) return false;
    }
  }
  return true;
}

// The operator's kernel for autograd is in Python, and is entered only if it has work to do.
void enter_autograd_if_needed(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                              torch::jit::Stack* stack) {
  bool any_requires_grad = false;
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    backend::for_each_tensor(
        argument, [&](const at::Tensor& tensor) { any_requires_grad |= tensor.requires_grad(); });
  }
  if (any_requires_grad && c10::GradMode::is_enabled()) {
    return op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
  }
  const at::AutoDispatchBelowAutograd below;
  op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
}

// Its own kernel is in Python too, and is entered only for a call that cannot be looked up.
void enter_kernel_if_new(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                         torch::jit::Stack* stack) {
  const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
  backend::Results results;
  backend::repeat_or_run(&op.operator_name(), arguments, results, [&] {
    backend::run_on_copy(arguments, results, [&](torch::jit::Stack* copy) {
      op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *copy);
    });
  });
  backend::replace_arguments(*stack, arguments.size(), results);
}

template <c10::DispatchKey kKey, c10::BoxedKernel::BoxedKernelFunction_withDispatchKeys* kKernel>
void put_in_front(const std::string& space, const std::string& name) {
  // Never destroyed, as for aten's kernels.
  static auto& libraries = *new std::deque<torch::Library>;
  libraries.emplace_back(torch::Library::IMPL, space, kKey, __FILE__, __LINE__)
      .impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<kKernel>());
}

// Signed, as a schema's int is.
std::pair<int64_t, int64_t> next_random_state(c10::DeviceIndex device) {
  const backend::Draw draw = backend::next_draw({}, device, backend::kOffsetStep);
  TORCH_CHECK(!draw.is_captured(),
              "This operator returns its random seed to the host, so it cannot be captured with "
              "dropout. Use scaled_dot_product_attention, or keep_prob=1.");
  return {static_cast<int64_t>(draw.state.seed), draw.state.offset};
}

}  // namespace

void bind_launch(py::module_& module) {
  module.def("launch", launch);
  module.def("are_untiled_on_one_npu", are_untiled_on_one_npu);
  module.def("skip_idle_autograd",
             put_in_front<c10::DispatchKey::AutogradPrivateUse1, enter_autograd_if_needed>);
  module.def("look_up_repeats", put_in_front<c10::DispatchKey::PrivateUse1, enter_kernel_if_new>);
  module.def("dropout_mask", torch::wrap_pybind_function(backend::dropout_mask));
  module.def("next_random_state", torch::wrap_pybind_function(next_random_state));
}

}  // namespace hostnpu::python
