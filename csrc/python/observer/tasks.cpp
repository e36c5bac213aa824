// A Python function as a task of a stream. It tells afterwards what it has touched.
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include <array>
#include <bit>
#include <mutex>
#include <vector>

#include "hostnpu/hostnpu.h"
#include "python/observer/bindings.h"
#include "torch/client/dtype.h"
#include "torch/client/status.h"

namespace hostnpu::python {
namespace {

using backend::check;

// The address, whether it is written, and then rows of bytes: their number, distance and length.
using Rows = std::tuple<uintptr_t, bool, int64_t, int64_t, int64_t>;

// The runtime releases a task under its lock, where Python's must not be taken. So the functions
// wait here until the next submission.
struct Released {
  std::mutex mutex;
  std::vector<PyObject*> functions;
};

Released& released_functions() {
  static auto* const released = new Released;
  return *released;
}

void release_function(void* function) {
  const std::lock_guard lock(released_functions().mutex);
  released_functions().functions.push_back(static_cast<PyObject*>(function));
}

void drop_released_functions() {
  std::unique_lock lock(released_functions().mutex);
  const std::vector<PyObject*> functions = std::exchange(released_functions().functions, {});
  lock.unlock();
  for (PyObject* const function : functions) Py_DECREF(function);
}

void declare_rows(const std::vector<Rows>& touched) {
  std::vector<std::array<int64_t, 4>> layouts;
  layouts.reserve(touched.size());
  std::vector<hostnpuOperand> operands;
  for (const auto& [address, writes, rows, pitch, length] : touched) {
    const auto& layout = layouts.emplace_back(std::array{rows, length, pitch, int64_t{1}});
    operands.push_back({std::bit_cast<const void*>(address),
                        static_cast<size_t>(((rows - 1) * pitch) + length), ACL_UINT8, 2,
                        layout.data(), &layout[2],
                        writes ? HOSTNPU_ACCESS_WRITE : HOSTNPU_ACCESS_READ});
  }
  check(hostnpuDeclareAccesses(operands.data(), operands.size()), "hostnpuDeclareAccesses");
}

aclError call_function(void* function, hostnpuTaskRun* run) {
  thread_local std::string message;
  try {
    TORCH_CHECK(Py_IsInitialized() != 0, "Python has ended");
    const py::gil_scoped_acquire gil;
    declare_rows(py::handle(static_cast<PyObject*>(function))().cast<std::vector<Rows>>());
    return ACL_SUCCESS;
  } catch (const std::exception& error) {
    message = backend::message_of(error);
    message.erase(std::min(message.find("\n\nAt:"), message.size()));  // pybind11's traceback.
    run->message = message.c_str();
    return ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
  }
}

// `listed` is what traces show, and what a replay must not find freed.
void submit_function(const std::string& name, const std::vector<at::Tensor>& listed,
                     py::function function, uintptr_t stream_handle) {
  HANDLE_TH_ERRORS
  drop_released_functions();
  std::vector<hostnpuOperand> operands;
  operands.reserve(listed.size());
  for (const at::Tensor& tensor : listed) {
    operands.push_back({tensor.const_data_ptr(), 0, backend::to_acl(tensor.scalar_type()),
                        tensor.sizes().size(), tensor.sizes().data(), tensor.strides().data(),
                        HOSTNPU_ACCESS_READ_WRITE});
  }
  const hostnpuTaskInfo info{name.c_str(),  operands.data(), operands.size(),
                             call_function, function.ptr(),  release_function,
                             false};
  hostnpuTask* task = nullptr;
  check(hostnpuCreateTask(&info, &task), name.c_str());
  function.release();
  auto* const stream = std::bit_cast<aclrtStream>(stream_handle);
  const py::gil_scoped_release released;
  const aclError status = hostnpuSubmitTask(task, stream, HOSTNPU_SUBMIT_FINDS_OPERANDS, nullptr);
  hostnpuDestroyTask(task);
  check(status, name.c_str());
  check(hostnpuTakeStreamFault(stream), name.c_str());
  END_HANDLE_TH_ERRORS_PYBIND
}

// Nothing unless the range is within one allocation of a device.
std::optional<uintptr_t> host_address(uintptr_t address, size_t bytes) {
  void* host = nullptr;
  if (hostnpuGetHostPointer(std::bit_cast<void*>(address), bytes, &host) == ACL_SUCCESS) {
    return reinterpret_cast<uintptr_t>(host);
  }
  aclGetRecentErrMsg();
  return std::nullopt;
}

}  // namespace

void bind_tasks(py::module_& module) {
  module.def("submit_function", submit_function);
  module.def("host_address", host_address);
  module.def("note_free", [](uintptr_t address, size_t bytes) {
    check(hostnpuNoteFree(std::bit_cast<void*>(address), bytes, nullptr, 0), "hostnpuNoteFree");
  });
}

}  // namespace hostnpu::python
