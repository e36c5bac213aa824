// A captured graph: the tasks that were given to some streams, kept to be submitted again.
#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "runtime/task.h"

namespace hostnpu::runtime {

// In the order of aclmdlRICaptureMode.
enum class CaptureMode : uint8_t { Global, ThreadLocal, Relaxed };

struct RecordedTask {
  Task task;
  const SourceLine* source;
  std::vector<std::shared_ptr<const CapturedAddress>> addresses;
};

using RecordedTasks = std::vector<RecordedTask>;

// Launches that an update can replace. A replay reads them when it gets there.
struct TaskGroup {
  void* handle = nullptr;
  std::shared_ptr<const RecordedTasks> tasks;
};

struct GroupUpdate {
  std::shared_ptr<TaskGroup> group;
  RecordedTasks tasks;
};

struct Graph {
  // One of the captured streams. The first is the one on which the capture began.
  struct Strand {
    StreamName name;
    Stream* stream;  // Until the capture ends.
    Clock seen;      // By strand: how much of its work this one comes after.
    std::optional<RecordedTasks> open_group{};
  };

  // A task, or else a wait for the hold that an earlier node's task takes.
  struct Node {
    size_t strand;
    RecordedTask recorded;
    std::optional<size_t> holder{};
    std::shared_ptr<const TaskGroup> group{};  // If the task is one that runs a group.

    template <class Visit>
    void for_each_task(const Visit& visit) const {
      if (!group) return visit(recorded);
      for (const RecordedTask& each : *group->tasks) visit(each);
    }
  };

  void* handle = nullptr;
  uint32_t id = 0;
  int device = 0;
  CaptureMode mode = CaptureMode::Global;
  std::thread::id thread;
  bool capturing = true;
  std::string invalidated;  // Why, if it is.
  uint64_t pool = 0;
  uint64_t intact_at = 0;  // The last captured_memory_version at which it used no freed memory.
  std::vector<Strand> strands;
  std::vector<Node> nodes;

  size_t strand_of(const Stream& stream) const {
    return std::ranges::find(strands, &stream, &Strand::stream) - strands.begin();
  }
};

}  // namespace hostnpu::runtime
