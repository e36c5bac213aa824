// The caching allocator, beyond what torch.accelerator offers.
#include <pybind11/stl.h>

#include <array>

#include "python/bindings.h"
#include "torch/device/block_cache.h"
#include "torch/device/devices.h"

namespace hostnpu::python {
namespace {

using namespace backend;
using namespace pybind11::literals;

// In the layout of torch.cuda.memory_snapshot().
py::dict describe_segment(const std::vector<Block>& blocks) {
  constexpr std::array kStates = {"inactive", "active_allocated", "active_pending_free"};
  py::list described;
  size_t total = 0;
  size_t allocated = 0;
  size_t active = 0;
  size_t requested = 0;
  for (const Block& block : blocks) {
    described.append(py::dict("address"_a = reinterpret_cast<uintptr_t>(block.address),
                              "size"_a = block.size, "requested_size"_a = block.requested,
                              "state"_a = kStates[static_cast<size_t>(block.state)]));
    total += block.size;
    requested += block.requested;
    if (block.state == Block::State::Allocated) allocated += block.size;
    if (block.state != Block::State::Free) active += block.size;
  }
  const Block& first = blocks.front();
  return py::dict("device"_a = first.device, "stream"_a = first.stream,
                  "address"_a = reinterpret_cast<uintptr_t>(first.address),
                  "segment_type"_a = first.small ? "small" : "large",
                  "segment_pool_id"_a = py::make_tuple(0, first.pool), "total_size"_a = total,
                  "allocated_size"_a = allocated, "active_size"_a = active,
                  "requested_size"_a = requested, "blocks"_a = described);
}

}  // namespace

void bind_memory(py::module_& module) {
  module.def("set_memory_limit", [](c10::DeviceIndex device, std::optional<size_t> bytes) {
    block_cache(resolve_device(device)).set_limit(bytes);
  });
  module.def("memory_snapshot", [](c10::DeviceIndex device) {
    py::list segments;
    for (const auto& blocks : block_cache(resolve_device(device)).snapshot()) {
      segments.append(describe_segment(blocks));
    }
    return segments;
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
