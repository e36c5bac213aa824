// The allocator's state and log, in the layout of torch.cuda.memory._snapshot().
#include <pybind11/stl.h>
#include <torch/csrc/profiler/combined_traceback.h>

#include <array>
#include <unordered_map>

#include "python/bindings.h"
#include "torch/device/block_cache.h"
#include "torch/device/devices.h"

// Its header includes one that PyTorch's wheels do not have.
namespace torch {
TORCH_API std::vector<pybind11::object> py_symbolize(std::vector<CapturedTraceback*>& to_symbolize);
}  // namespace torch

namespace hostnpu::python {
namespace {

using namespace backend;
using namespace pybind11::literals;

// Turns call stacks into lists of frames. That is much cheaper for all of them at once.
class FrameLists {
 public:
  py::dict with_frames(py::dict entry, const CallStack& stack) {
    entry["frames"] = py::list();
    if (stack) {
      entries_.push_back(entry);
      stacks_.push_back(static_cast<torch::CapturedTraceback*>(stack.get()));
    }
    return entry;
  }

  // The stacks must still be alive.
  void fill() {
    const std::vector<py::object> frames = torch::py_symbolize(stacks_);
    for (size_t index = 0; index < frames.size(); ++index)
      entries_[index]["frames"] = frames[index];
  }

 private:
  std::vector<py::dict> entries_;
  std::vector<torch::CapturedTraceback*> stacks_;
};

py::dict describe_segment(const std::vector<Block>& blocks, FrameLists& frames) {
  constexpr std::array kStates = {"inactive", "active_allocated", "active_pending_free"};
  py::list described;
  size_t total = 0;
  size_t allocated = 0;
  size_t active = 0;
  size_t requested = 0;
  for (const Block& block : blocks) {
    described.append(
        frames.with_frames(py::dict("address"_a = reinterpret_cast<uintptr_t>(block.address),
                                    "size"_a = block.size, "requested_size"_a = block.requested,
                                    "state"_a = kStates.at(static_cast<size_t>(block.state))),
                           block.stack));
    total += block.size;
    requested += block.requested;
    if (block.state == Block::State::Allocated) allocated += block.size;
    if (block.state != Block::State::Free) active += block.size;
  }
  const Block& first = blocks.front();
  return py::dict("device"_a = first.device, "stream"_a = first.stream,
                  "address"_a = reinterpret_cast<uintptr_t>(first.address),
                  "segment_type"_a = first.small ? "small" : "large",
                  "segment_pool_id"_a = py::make_tuple(0, first.pool),
                  "is_expandable"_a = first.expandable != nullptr, "total_size"_a = total,
                  "allocated_size"_a = allocated, "active_size"_a = active,
                  "requested_size"_a = requested, "frames"_a = py::list(), "blocks"_a = described);
}

py::list describe_segments(c10::DeviceIndex device) {
  const auto segments = block_cache(resolve_device(device)).snapshot();
  FrameLists frames;
  py::list described;
  for (const auto& blocks : segments) described.append(describe_segment(blocks, frames));
  frames.fill();
  return described;
}

py::list describe_events(c10::DeviceIndex device) {
  const auto events = block_cache(resolve_device(device)).logged_events();
  FrameLists frames;
  py::list described;
  for (const AllocationEvent& event : events) {
    described.append(frames.with_frames(
        py::dict("action"_a = event.action, "addr"_a = reinterpret_cast<uintptr_t>(event.address),
                 "size"_a = event.size, "stream"_a = event.stream, "time_us"_a = event.time_us),
        event.stack));
  }
  frames.fill();
  return described;
}

CallStack gather_frames() {
  return torch::CapturedTraceback::gather(/*python=*/true, /*script=*/true, /*cpp=*/false);
}

}  // namespace

void bind_snapshot(py::module_& module) {
  module.def("memory_snapshot", describe_segments);
  module.def("allocation_events", describe_events);
  module.def("log_allocations", [](size_t max_events, int stacks) {
    const LogSettings settings{max_events, static_cast<LogSettings::Stacks>(stacks), gather_frames};
    for (c10::DeviceIndex device = 0; device < kMaxDevices; ++device) {
      block_cache(device).start_log(settings);
    }
  });
}

}  // namespace hostnpu::python
