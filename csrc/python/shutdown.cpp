// What has to happen while the interpreter is still whole.
#include <torch/csrc/Exceptions.h>

#include <chrono>
#include <future>
#include <thread>

#include "hostnpu/hostnpu.h"
#include "python/bindings.h"
#include "torch/client/status.h"
#include "torch/device/devices.h"
#include "torch/tensor/factories.h"

namespace hostnpu::python {
namespace {

using namespace backend;

// A daemon thread's backward pass may be stuck, as in a hook or a collective, and must not keep
// the process from ending.
constexpr std::chrono::seconds kAutogradPatience{2};

void run_empty_backward_passes() {
  for (c10::DeviceIndex device = 0; device < device_count(); ++device) {
    const at::Tensor leaf = backend::empty({0}, c10::kFloat, device);
    leaf.set_requires_grad(true);
    leaf.backward(backend::empty({0}, c10::kFloat, device));
  }
}

// After a backward pass has returned, its device thread may still be dropping Python objects, and
// aborts the process if it asks for the GIL while the interpreter ends. A pass that holds no such
// object queues behind that work. It fails in some forked children, which have no such threads.
void await_autograd_threads() {
  std::packaged_task<void()> passes(run_empty_backward_passes);
  const std::future<void> outcome = passes.get_future();
  std::thread waiter(std::move(passes));
  if (outcome.wait_for(kAutogradPatience) == std::future_status::ready) {
    waiter.join();
  } else {
    waiter.detach();
  }
}

void end_program() {
  if (!is_initialized()) return;
  // Before the passes below, which would swallow an error. The runtime keeps the verdict for exit.
  hostnpuEndsCleanly();
  await_autograd_threads();
}

}  // namespace

void bind_shutdown(py::module_& module) {
  module.def("end_program", torch::wrap_pybind_function_no_gil(end_program));
}

}  // namespace hostnpu::python
