// Devices, streams and generators. What torch.accelerator already offers is not bound again.
#include "torch/device/devices.h"

#include <ATen/Context.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/Generator.h>

#include <bit>

#include "python/bindings.h"
#include "python/gil.h"
#include "torch/client/status.h"
#include "torch/device/chip.h"
#include "torch/device/generator.h"
#include "torch/device/streams.h"
#include "torch/device/sync_debug.h"
#include "torch/device/waiting.h"
#include "torch/tensor/uninitialized.h"

namespace hostnpu::python {
namespace {

using namespace backend;
using namespace pybind11::literals;

void initialize_for_aten() {
  initialize();
  at::globalContext().lazyInitDevice(kDeviceType);  // Until then ATen calls nothing pinned.
}

py::dict info() {
  hostnpuInfo info;
  check(hostnpuGetInfo(&info), "hostnpuGetInfo");
  return py::dict("soc"_a = info.soc, "family"_a = info.family, "soc_version"_a = info.socVersion,
                  "device_count"_a = info.deviceCount, "capacity"_a = info.capacity,
                  "kernel_level"_a = info.kernelLevel, "strict"_a = info.strict,
                  "check"_a = info.check, "claims_bfloat16"_a = read_traits().claimsBfloat16);
}

py::dict device_resources(c10::DeviceIndex device) {
  device = bind_device(device);
  const auto read = [&](aclrtDevAttr attribute) {
    int64_t value = 0;
    check(aclrtGetDeviceInfo(device, attribute, &value), "aclrtGetDeviceInfo");
    return value;
  };
  return py::dict("total_memory"_a = chip_info().capacity,
                  "cube_core_num"_a = read(ACL_DEV_ATTR_CUBE_CORE_NUM),
                  "vector_core_num"_a = read(ACL_DEV_ATTR_VECTOR_CORE_NUM),
                  "L2_cache_size"_a = read(ACL_DEV_ATTR_L2_CACHE_SIZE));
}

c10::Stream stream_of(c10::DeviceIndex device, c10::StreamId id) {
  return c10::Stream::unpack3(id, device, kDeviceType);
}

}  // namespace

void bind_devices(py::module_& module) {
  set_wait_hooks(release_gil, take_gil);
  module.def("sync_debug_mode", [] { return static_cast<int>(backend::sync_debug_mode()); });
  module.def("set_sync_debug_mode", [](uint8_t mode) {
    backend::set_sync_debug_mode(static_cast<backend::SyncDebugMode>(mode));
  });
  module.def("set_fills_uninitialized", set_fills_uninitialized);
  // The wrappers turn C++ warnings, such as that of a race, into Python's.
  module.def("initialize", torch::wrap_pybind_function(initialize_for_aten));
  module.def("synchronize", torch::wrap_pybind_function_no_gil(synchronize_device));
  module.def("is_initialized", is_initialized);
  module.def("is_in_bad_fork", is_in_bad_fork);
  module.def("info", info);
  module.def("error_line", [](int code) { return error_line(static_cast<ErrorCode>(code)); });
  module.def("device_count", device_count);
  module.def("device_resources", device_resources);
  module.def("bind_device", bind_device);
  module.def("set_device",
             [](c10::DeviceIndex device) { set_current_device_unchecked(bind_device(device)); });

  module.def("current_stream_id",
             [](c10::DeviceIndex device) { return current_torch_stream(device).id(); });
  module.def("exchange_stream", [](c10::DeviceIndex device, c10::StreamId id) {
    return exchange_stream(stream_of(device, id)).id();
  });
  module.def("stream_handle", [](c10::DeviceIndex device, c10::StreamId id) {
    return reinterpret_cast<uintptr_t>(acl_stream(stream_of(device, id)));
  });
  module.def("stream_priority", [](c10::DeviceIndex device, c10::StreamId id) {
    return stream_priority(stream_of(device, id));
  });
  module.def(
      "external_stream_id",
      [](c10::DeviceIndex device, uintptr_t handle) {
        return external_stream(device, std::bit_cast<aclrtStream>(handle)).id();
      },
      py::call_guard<py::gil_scoped_release>());
  module.def("elapsed_time", [](c10::DeviceIndex device, uintptr_t start, uintptr_t end) {
    return c10::impl::getDeviceGuardImpl(kDeviceType)
        ->elapsedTime(std::bit_cast<aclrtEvent>(start), std::bit_cast<aclrtEvent>(end), device);
  });

  module.def("default_generator", [](c10::DeviceIndex device) {
    return py::reinterpret_steal<py::object>(THPGenerator_Wrap(default_generator(device)));
  });
  module.def("seed_default_generators", seed_default_generators);
}

}  // namespace hostnpu::python
