// Records of launches, for whoever is watching.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/client.h"
#include "runtime/lock.h"
#include "runtime/operand.h"

namespace hostnpu::runtime {

struct Stream;
struct Task;

// The numbers are those of hostnpuRoute.
enum class Route : uint8_t { Aclnn, Host };

struct TracedLaunch {
  const char* name;
  Route route;
  int device;
  void* stream;
  uint64_t stream_id;
  const SourceLine* source;
  uint64_t correlation;
  OperandList operands;
  // A queued launch is listed at once and timed when it runs.
  std::atomic<int64_t> start_ns;
  std::atomic<int64_t> duration_ns;
};

void* start_trace();
void stop_trace(void* trace);
void destroy_trace(void* trace);
// The launches since the last call, oldest first.
std::vector<std::shared_ptr<TracedLaunch>> drain_trace(void* trace);
// How many were left out because kMaxTraceLaunches were waiting to be drained.
uint64_t dropped_launches(void* trace);

// Labels the launches that this thread makes from now on.
void set_correlation(uint64_t correlation);

// Whether any trace is collecting.
bool tracing();

// Adds the task to every collecting trace, as starting now.
std::shared_ptr<TracedLaunch> trace_launch(const Lock& lock, const Task& task, const Stream& stream,
                                           const SourceLine* source);

// This thread's next task without a body is traced as having run from now until its submission.
void note_start_of_host_work();

// A copy of a launch's name that lasts as long as the process.
const std::string& keep_name(const Lock& lock, std::string_view name);

}  // namespace hostnpu::runtime
