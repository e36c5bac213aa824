// The caching allocator, beyond what torch.accelerator offers.
#include <ATen/core/CachingHostAllocator.h>
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include <bit>

#include "python/bindings.h"
#include "torch/device/allocator.h"
#include "torch/device/allocator_options.h"
#include "torch/device/block_cache.h"
#include "torch/device/devices.h"

namespace hostnpu::python {
namespace {

using namespace backend;
using namespace pybind11::literals;

PluggedAllocator plugged_at(uintptr_t allocate, uintptr_t free) {
  return {std::bit_cast<decltype(PluggedAllocator::allocate)>(allocate),
          std::bit_cast<decltype(PluggedAllocator::free)>(free)};
}

}  // namespace

void bind_memory(py::module_& module) {
  module.def("set_memory_limit", [](c10::DeviceIndex device, std::optional<size_t> bytes) {
    block_cache(resolve_device(device)).set_limit(bytes);
  });
  module.def("memory_limit",
             [](c10::DeviceIndex device) { return block_cache(resolve_device(device)).limit(); });
  module.def("set_allocator_settings",
             [](std::string_view text) { set_allocator_options("settings", text); });
  module.def("has_expandable_segments", [] { return allocator_options().expandable; });
  module.def("replace_allocator", [](uintptr_t allocate, uintptr_t free) {
    replace_allocator(plugged_at(allocate, free));
  });
  module.def("is_allocator_replaced", is_allocator_replaced);
  module.def("plug_into_pool", [](PoolId pool, uintptr_t allocate, uintptr_t free) {
    plug_into_pool(pool, plugged_at(allocate, free));
  });
  module.def("swapped_storage", [](size_t bytes, c10::DeviceIndex device) {
    return c10::Storage(c10::Storage::use_byte_size_t(), bytes, allocate_swapped(bytes, device),
                        device_allocator(), /*resizable=*/false);
  });
  module.def("empty_host_cache", [] { at::getHostAllocator(kDeviceType)->empty_cache(); });
  module.def("reset_host_peaks", [] { at::getHostAllocator(kDeviceType)->reset_peak_stats(); });
  module.def("reset_host_totals",
             [] { at::getHostAllocator(kDeviceType)->reset_accumulated_stats(); });
  module.def("host_memory_stats", [] {
    const at::HostStats stats = at::getHostAllocator(kDeviceType)->get_stats();
    const auto describe = [](const c10::CachingAllocator::Stat& stat) {
      return py::dict("current"_a = stat.current, "peak"_a = stat.peak,
                      "allocated"_a = stat.allocated, "freed"_a = stat.freed);
    };
    const auto describe_time = [](const c10::CachingAllocator::DurationStat& stat) {
      return py::dict("total"_a = stat.total, "max"_a = stat.max, "min"_a = stat.min,
                      "count"_a = stat.count,
                      "avg"_a = stat.total / std::max<int64_t>(stat.count, 1));
    };
    return py::dict("host_alloc_time"_a = describe_time(stats.host_alloc_time),
                    "host_free_time"_a = describe_time(stats.host_free_time),
                    "allocations"_a = describe(stats.allocations),
                    "allocated_bytes"_a = describe(stats.allocated_bytes),
                    "active_requests"_a = describe(stats.active_requests),
                    "active_bytes"_a = describe(stats.active_bytes),
                    "num_host_alloc"_a = stats.num_host_alloc,
                    "num_host_free"_a = stats.num_host_free);
  });
  module.def("record_memory_history", [](size_t limit) {
    for (c10::DeviceIndex device = 0; device < kMaxDevices; ++device) {
      block_cache(device).record_history(limit);
    }
  });
  module.def("memory_history", [](c10::DeviceIndex device) {
    py::list samples;
    for (const MemorySample& sample : block_cache(resolve_device(device)).history()) {
      samples.append(py::make_tuple(sample.time_ns, sample.allocated, sample.reserved));
    }
    return samples;
  });
}

}  // namespace hostnpu::python
