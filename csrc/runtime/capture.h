// Records tasks into a graph instead of running them, and refuses what a capture does not allow.
#pragma once

#include <memory>

#include "runtime/graph.h"

namespace hostnpu::runtime {

// In the order of aclmdlRICaptureStatus.
enum class CaptureStatus : uint8_t { None, Active, Invalidated };

struct CaptureInfo {
  CaptureStatus status;
  void* graph;
};

void begin_capture(void* stream, CaptureMode mode);
CaptureInfo capture_info(void* stream);
// Gives the graph. If this throws because of what was captured, the capture is over all the same.
void* end_capture(void* stream);
CaptureMode exchange_capture_mode(CaptureMode mode);

void begin_task_group(void* stream);
void* end_task_group(void* stream);
void begin_task_update(void* stream, void* group);
void end_task_update(void* stream);

const std::shared_ptr<Graph>& find_graph(const Lock& lock, void* graph);
// Replays that are under way are not affected.
void destroy_graph(void* graph);
void destroy_all_graphs(const Lock& lock);

// For `submit`. If the task asks for a hold, this gives what stands for it within the capture.
void* record_task(Lock& lock, Stream& stream, const Task& task, const SourceLine* source,
                  Mode mode);
void record_wait_for_hold(Stream& stream, void* hold);

// An event within a capture: all that its stream has been given so far.
struct CapturedPoint {
  std::weak_ptr<Graph> graph;
  Clock seen;

  // Null once the capture has ended.
  std::shared_ptr<Graph> open_graph() const;
};

// These take the tasks that will be the record and the wait in each replay. A stream that is not
// capturing joins the capture by such a wait.
CapturedPoint record_point(const Lock& lock, Stream& stream, const Task& record);
void record_wait(const Lock& lock, Stream& stream, const CapturedPoint& point, const Task& wait);

void refuse_wait_in_capture(const Stream& stream);
void refuse_wait_in_capture(const Lock& lock, int device);
// For a synchronous copy or fill.
void refuse_memory_call_in_capture(const Lock& lock);

// For a stream that is being destroyed.
void stop_recording(const Lock& lock, Stream& stream);

}  // namespace hostnpu::runtime
