#include "runtime/trace.h"

#include <string>
#include <unordered_set>
#include <utility>

#include "runtime/handles.h"
#include "runtime/limits.h"
#include "runtime/task.h"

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
thread_local int64_t host_work_start_ns = 0;
auto& names = *new std::unordered_set<std::string, NameHash, std::equal_to<>>;

void stop(const Lock& /*lock*/, void* trace) {
  std::erase(collecting, traces.at(trace).get());
  any_collecting = !collecting.empty();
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

std::shared_ptr<TracedLaunch> trace_launch(const Lock& lock, const Task& task, const Stream& stream,
                                           const SourceLine* source) {
  auto traced = std::make_shared<TracedLaunch>();
  traced->name = keep_name(lock, task.name).c_str();
  traced->route = task.kind == TaskKind::Host || task.on_host_route ? Route::Host : Route::Aclnn;
  traced->device = stream.timeline.name.device;
  traced->stream = stream.handle;
  traced->stream_id = stream.timeline.name.id;
  traced->source = source;
  traced->correlation = thread_correlation;
  traced->start_ns = monotonic_ns();
  if (const int64_t start_ns = std::exchange(host_work_start_ns, 0); start_ns != 0 && !task.body) {
    traced->duration_ns = traced->start_ns.exchange(start_ns) - start_ns;
  }
  traced->operands =
      OperandList({task.operands.begin(), task.operands.end() - task.unlisted_operands});
  for (Trace* const trace : collecting) {
    if (trace->launches.size() < kMaxTraceLaunches) {
      trace->launches.push_back(traced);
    } else {
      ++trace->dropped;
    }
  }
  return traced;
}

void note_start_of_host_work() { host_work_start_ns = tracing() ? monotonic_ns() : 0; }

const std::string& keep_name(const Lock& /*lock*/, std::string_view name) {
  if (const auto known = names.find(name); known != names.end()) return *known;
  return *names.emplace(names.size() < kMaxLaunchNames ? name : "(unnamed launch)").first;
}

}  // namespace hostnpu::runtime
