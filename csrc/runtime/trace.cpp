#include "runtime/trace.h"

#include <string>
#include <unordered_set>
#include <utility>

#include "runtime/handles.h"
#include "runtime/limits.h"
#include "runtime/stream.h"

namespace hostnpu::runtime {
namespace {

struct Trace {
  void* handle = nullptr;
  std::vector<std::shared_ptr<TracedLaunch>> launches;
  uint64_t dropped = 0;
};

struct NameHash : std::hash<std::string_view> {
  using is_transparent = void;
};

auto& traces = *new HandleTable<Trace>("trace");
auto& collecting = *new std::vector<Trace*>;
std::atomic<bool> any_collecting = false;
thread_local uint64_t thread_correlation = 0;
auto& names = *new std::unordered_set<std::string, NameHash, std::equal_to<>>;

void stop(const Lock& /*lock*/, void* trace) {
  std::erase(collecting, traces.at(trace).get());
  any_collecting = !collecting.empty();
}

void copy_operands(std::span<const Operand> operands, TracedLaunch& into) {
  size_t dims = 0;
  for (const Operand& operand : operands) dims += operand.shape.size() + operand.strides.size();
  into.dims.reserve(dims);  // The spans below point into it.
  const auto keep = [&](std::span<const int64_t> values) {
    into.dims.insert(into.dims.end(), values.begin(), values.end());
    return std::span<const int64_t>(into.dims).last(values.size());
  };
  into.operands.assign(operands.begin(), operands.end());
  for (Operand& operand : into.operands) {
    operand.shape = keep(operand.shape);
    operand.strides = keep(operand.strides);
  }
}

}  // namespace

void* start_trace() {
  const Lock lock = lock_runtime();
  Trace& trace = traces.add(std::make_shared<Trace>());
  collecting.push_back(&trace);
  any_collecting = true;
  return trace.handle;
}

void stop_trace(void* trace) { stop(lock_runtime(), trace); }

void destroy_trace(void* trace) {
  const Lock lock = lock_runtime();
  stop(lock, trace);
  traces.remove(trace);
}

std::vector<std::shared_ptr<TracedLaunch>> drain_trace(void* trace) {
  const Lock lock = lock_runtime();
  return std::exchange(traces.at(trace)->launches, {});
}

uint64_t dropped_launches(void* trace) {
  const Lock lock = lock_runtime();
  return traces.at(trace)->dropped;
}

void set_correlation(uint64_t correlation) { thread_correlation = correlation; }

bool tracing() { return any_collecting.load(std::memory_order_relaxed); }

std::shared_ptr<TracedLaunch> trace_launch(const Lock& lock, const Launch& launch, Route route,
                                           const Stream& stream, const SourceLine* source) {
  auto traced = std::make_shared<TracedLaunch>();
  traced->name = keep_name(lock, launch.name).c_str();
  traced->route = route;
  traced->device = stream.timeline.name.device;
  traced->stream = stream.handle;
  traced->stream_id = stream.timeline.name.id;
  traced->source = source;
  traced->correlation = thread_correlation;
  traced->start_ns = monotonic_ns();
  copy_operands(launch.operands, *traced);
  for (Trace* const trace : collecting) {
    if (trace->launches.size() < kMaxTraceLaunches) {
      trace->launches.push_back(traced);
    } else {
      ++trace->dropped;
    }
  }
  return traced;
}

const std::string& keep_name(const Lock& /*lock*/, std::string_view name) {
  if (const auto known = names.find(name); known != names.end()) return *known;
  return *names.emplace(names.size() < kMaxLaunchNames ? name : "(unnamed launch)").first;
}

}  // namespace hostnpu::runtime
