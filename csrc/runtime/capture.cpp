#include "runtime/capture.h"

#include <bit>

#include "runtime/context.h"
#include "runtime/handles.h"
#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

auto& graphs = *new HandleTable<Graph>("graph");
auto& task_groups = *new HandleTable<TaskGroup>("task group");
auto& open_captures = *new std::vector<Graph*>;
uint32_t last_graph_id = 0;
thread_local CaptureMode thread_capture_mode = CaptureMode::Global;

class GroupBody final : public Body {
 public:
  explicit GroupBody(std::shared_ptr<const TaskGroup> group) : group_(std::move(group)) {}

  Progress run(Lock& lock, Submission& submission) const override {
    const std::shared_ptr<const RecordedTasks> tasks = group_->tasks;
    for (const RecordedTask& each : *tasks) run_within(lock, submission, each.task, each.source);
    return Progress::Done;
  }

 private:
  std::shared_ptr<const TaskGroup> group_;
};

class UpdateBody final : public Body {
 public:
  explicit UpdateBody(GroupUpdate update)
      : group_(std::move(update.group)),
        tasks_(std::make_shared<RecordedTasks>(std::move(update.tasks))) {}

  Progress run(Lock& /*lock*/, Submission& /*submission*/) const override {
    group_->tasks = tasks_;
    ++captured_memory_version;
    return Progress::Done;
  }

 private:
  std::shared_ptr<TaskGroup> group_;
  std::shared_ptr<const RecordedTasks> tasks_;
};

RecordedTask keep_task(const Lock& lock, const Task& task, const SourceLine* source) {
  RecordedTask recorded{task, source, {}};
  const auto watch_address = [&](const void* address) {
    Allocation* const allocation = find_allocation(lock, address);
    if (allocation == nullptr) return;
    auto& known = allocation->captured[allocation->offset_of(address)];
    if (!known) known = std::make_shared<CapturedAddress>();
    recorded.addresses.push_back(known);
  };
  for (const Operand& operand : task.operands) {
    if (operand.bytes != 0 || task.checks_late) watch_address(operand.address);
  }
  if (task.workspace_bytes != 0) watch_address(task.workspace);
  return recorded;
}

void take_graph_stream(const Lock& lock, int device) {
  Device& state = device_state(lock, device);
  if (state.streams + state.graph_streams >= kMaxStreamsWithGraphs) {
    fail(Status::NoStreamResource, "the streams and graphs of device ", device, " hold all ",
         kMaxStreamsWithGraphs,
         " streams. Each graph holds one, and one more for each stream that ",
         "joined its capture. Capture fewer graphs, or destroy some");
  }
  ++state.graph_streams;
}

void add_strand(const Lock& lock, const std::shared_ptr<Graph>& graph, Stream& stream) {
  take_graph_stream(lock, graph->device);
  graph->strands.push_back({stream.timeline.name, &stream, {}});
  stream.capture = graph;
}

Graph::Strand& strand_for(const Stream& stream) {
  if (!stream.capture) fail(Status::StreamNotCaptured, stream.timeline.name, " is not capturing");
  return stream.capture->strands[stream.capture->strand_of(stream)];
}

void require_valid(const Graph& graph) {
  if (graph.invalidated.empty()) return;
  fail(Status::CaptureInvalidated, "the capture has failed, because ", graph.invalidated);
}

void refuse_in_group(const Stream& stream, std::string_view what) {
  if (!stream.update && !strand_for(stream).open_group) return;
  fail(Status::NotSupported, what, " cannot be part of a task group, which holds only launches");
}

// Only work must be joined back: not a record, nor a wait by a stream that is in the capture.
size_t add_node(const Stream& stream, RecordedTask recorded, bool is_work) {
  Graph& graph = *stream.capture;
  const size_t strand = graph.strand_of(stream);
  graph.nodes.push_back({strand, std::move(recorded)});
  if (is_work) graph.strands[strand].seen.advance(strand, graph.nodes.size());
  return graph.nodes.size() - 1;
}

void close_capture(Graph& graph) {
  for (Graph::Strand& strand : graph.strands) {
    if (Stream* const stream = std::exchange(strand.stream, nullptr)) stream->capture.reset();
  }
  graph.capturing = false;
  std::erase(open_captures, &graph);
}

void remove_graph(const Lock& lock, const std::shared_ptr<Graph>& graph) {
  close_capture(*graph);
  device_state(lock, graph->device).graph_streams -= static_cast<int>(graph->strands.size());
  for (const Graph::Node& node : graph->nodes) {
    if (node.group) task_groups.remove(node.group->handle);
  }
  graphs.remove(graph->handle);
}

void check_complete(const Graph& graph) {
  require_valid(graph);
  const Graph::Strand& first = graph.strands.front();
  for (size_t index = 0; index < graph.strands.size(); ++index) {
    const Graph::Strand& strand = graph.strands[index];
    if (strand.open_group) {
      fail(Status::InvalidHandle, "a task group on ", strand.name, " has not been ended");
    }
    if (first.seen[index] >= strand.seen[index]) continue;
    fail(Status::StreamUnjoined, strand.name, " joined the capture, and was not joined back. Make ",
         first.name, " wait for it before the capture ends");
  }
}

std::string names_of(const RecordedTasks& tasks) {
  std::vector<std::string_view> names;
  for (const RecordedTask& each : tasks) names.push_back(each.task.name);
  return concat('[', join(names), ']');
}

}  // namespace

void begin_capture(void* stream, CaptureMode mode) {
  const Lock lock = lock_runtime();
  Stream& origin = own_stream(lock, stream);
  const Chip& chip = device_settings(lock).chip;
  if (!chip.family->captures_graphs) {
    fail(Status::NotSupported, chip.soc, " has no graph capture. Run the work eagerly");
  }
  if (origin.handle == current_context(lock).default_stream) {
    fail(Status::InvalidHandle, "a default stream cannot capture. Create another stream for it");
  }
  if (origin.records()) {
    fail(Status::StreamCaptured, origin.timeline.name, " is capturing or updating already");
  }
  const auto graph = std::make_shared<Graph>();
  graph->device = origin.timeline.name.device;
  add_strand(lock, graph, origin);
  graph->id = ++last_graph_id;
  graph->mode = mode;
  graph->thread = std::this_thread::get_id();
  open_captures.push_back(&graphs.add(graph));
}

CaptureInfo capture_info(void* stream) {
  const Lock lock = lock_runtime();
  const Graph* const graph = find_stream(lock, stream).capture.get();
  if (graph == nullptr) return {CaptureStatus::None, nullptr};
  return {graph->invalidated.empty() ? CaptureStatus::Active : CaptureStatus::Invalidated,
          graph->handle};
}

void* end_capture(void* stream) {
  const Lock lock = lock_runtime();
  const Stream& origin = own_stream(lock, stream);
  const Graph::Strand& strand = strand_for(origin);
  const std::shared_ptr<Graph> graph = origin.capture;
  if (&strand != &graph->strands.front()) {
    fail(Status::InvalidHandle, "the capture must end on ", graph->strands.front().name,
         ", where it began, and not on ", strand.name);
  }
  try {
    check_complete(*graph);
  } catch (const Error&) {
    remove_graph(lock, graph);
    throw;
  }
  close_capture(*graph);
  return graph->handle;
}

CaptureMode exchange_capture_mode(CaptureMode mode) {
  return std::exchange(thread_capture_mode, mode);
}

void begin_task_group(void* stream) {
  const Lock lock = lock_runtime();
  const Stream& target = own_stream(lock, stream);
  Graph::Strand& strand = strand_for(target);
  refuse_in_group(target, "another task group");
  strand.open_group.emplace();
}

void* end_task_group(void* stream) {
  const Lock lock = lock_runtime();
  const Stream& target = own_stream(lock, stream);
  std::optional<RecordedTasks> tasks = std::exchange(strand_for(target).open_group, std::nullopt);
  if (!tasks) fail(Status::InvalidHandle, "no task group has begun on ", target.timeline.name);
  const auto group = std::make_shared<TaskGroup>();
  group->tasks = std::make_shared<RecordedTasks>(std::move(*tasks));
  const Task task{
      .name = "a task group", .body = std::make_shared<GroupBody>(group), .checks_late = true};
  const size_t node = add_node(target, {task, nullptr, {}}, /*is_work=*/true);
  target.capture->nodes[node].group = group;
  return task_groups.add(group).handle;
}

void begin_task_update(void* stream, void* group) {
  const Lock lock = lock_runtime();
  Stream& target = own_stream(lock, stream);
  if (target.records()) {
    fail(Status::StreamCaptured, target.timeline.name,
         " is capturing or updating already. An update needs a stream that is not");
  }
  target.update = std::make_shared<GroupUpdate>(GroupUpdate{task_groups.at(group), {}});
}

void end_task_update(void* stream) {
  Lock lock = lock_runtime();
  Stream& target = stream_for_work(lock, stream);
  const std::shared_ptr<GroupUpdate> update = std::exchange(target.update, nullptr);
  if (!update) fail(Status::InvalidHandle, "no update has begun on ", target.timeline.name);
  const auto name_of = [](const RecordedTask& each) { return each.task.name; };
  if (!std::ranges::equal(update->tasks, *update->group->tasks, {}, name_of, name_of)) {
    fail(Status::InvalidHandle, "the update has ", names_of(update->tasks),
         ", but must have the launches of its group, ", names_of(*update->group->tasks));
  }
  submit(lock, target,
         {.name = "a task update", .body = std::make_shared<UpdateBody>(std::move(*update))});
}

const std::shared_ptr<Graph>& find_graph(const Lock& /*lock*/, void* graph) {
  return graphs.at(graph);
}

void destroy_graph(void* graph) {
  const Lock lock = lock_runtime();
  const std::shared_ptr<Graph>& found = graphs.at(graph);
  if (found->capturing) fail(Status::StreamCaptured, "the graph's capture has not ended");
  remove_graph(lock, found);
}

void destroy_all_graphs(const Lock& lock) {
  for (const auto& graph : graphs.all()) remove_graph(lock, graph);
}

void* record_task(Lock& lock, Stream& stream, const Task& task, const SourceLine* source,
                  Mode mode) {
  if (task.kind == TaskKind::Control || task.holds_memory) refuse_in_group(stream, task.name);
  RecordedTask recorded = keep_task(lock, task, source);
  if (mode == Mode::SkipBody) recorded.task.body = nullptr;
  if (stream.update) {
    stream.update->tasks.push_back(std::move(recorded));
    return nullptr;
  }
  require_valid(*stream.capture);
  if (std::optional<RecordedTasks>& group = strand_for(stream).open_group) {
    group->push_back(std::move(recorded));
    return nullptr;
  }
  const size_t node = add_node(stream, std::move(recorded), /*is_work=*/true);
  // No handle is this small.
  return task.holds_memory ? std::bit_cast<void*>(node + 1) : nullptr;
}

void record_wait_for_hold(Stream& stream, void* hold) {
  std::vector<Graph::Node>& nodes = stream.capture->nodes;
  const size_t holder = std::bit_cast<size_t>(hold) - 1;
  if (holder >= nodes.size()) {
    fail(Status::CaptureDependency, "a capture cannot wait for work that was started outside it");
  }
  const size_t node = add_node(stream, {}, /*is_work=*/false);
  nodes[node].holder = holder;
}

std::shared_ptr<Graph> CapturedPoint::open_graph() const {
  const std::shared_ptr<Graph> alive = graph.lock();
  return alive && alive->capturing ? alive : nullptr;
}

CapturedPoint record_point(const Lock& /*lock*/, Stream& stream, const Task& record) {
  refuse_in_group(stream, record.name);
  add_node(stream, {record, nullptr, {}}, /*is_work=*/false);
  return {stream.capture, strand_for(stream).seen};
}

void record_wait(const Lock& lock, Stream& stream, const CapturedPoint& point, const Task& wait) {
  const std::shared_ptr<Graph> graph = point.open_graph();
  if (stream.records()) refuse_in_group(stream, wait.name);
  const bool joins = !stream.capture;
  if (joins ? stream.timeline.name.device != graph->device : stream.capture != graph) {
    fail(Status::CaptureDependency, stream.timeline.name,
         " cannot wait for an event of a capture on another device, or of another capture");
  }
  if (joins) add_strand(lock, graph, stream);
  strand_for(stream).seen.join(point.seen);
  add_node(stream, {wait, nullptr, {}}, joins);
}

void refuse_wait_in_capture(const Stream& stream) {
  if (!stream.records()) return;
  fail(Status::StreamCaptured, "Not allow to synchronize captured-stream: ", stream.timeline.name,
       " is capturing, so its work does not run, and the host cannot wait for it. Keep reads of "
       "values, results whose size depends on values, blocking copies and CPU fallbacks outside "
       "the capture");
}

void refuse_wait_in_capture(const Lock& /*lock*/, int device) {
  for (const Graph* const graph : open_captures) {
    if (graph->device == device) refuse_wait_in_capture(*graph->strands.front().stream);
  }
}

void refuse_memory_call_in_capture(const Lock& /*lock*/) {
  if (thread_capture_mode == CaptureMode::Relaxed) return;
  for (Graph* const graph : open_captures) {
    const bool forbids =
        graph->thread == std::this_thread::get_id()
            ? graph->mode != CaptureMode::Relaxed
            : graph->mode == CaptureMode::Global && thread_capture_mode == CaptureMode::Global;
    if (!forbids) continue;
    graph->invalidated = "a synchronous copy or fill was called while it was open";
    fail(Status::CaptureMode, "the capture on ", graph->strands.front().name,
         " does not allow a synchronous copy or fill, and has now failed. Use the asynchronous "
         "function with pinned memory, or capture in the relaxed mode");
  }
}

void stop_recording(const Lock& lock, Stream& stream) {
  stream.update.reset();
  const std::shared_ptr<Graph> graph = stream.capture;
  if (!graph) return;
  if (graph->strands.front().stream == &stream) return remove_graph(lock, graph);
  graph->invalidated = concat(stream.timeline.name, " was destroyed while it was a part of it");
  strand_for(stream).stream = nullptr;
  stream.capture.reset();
}

}  // namespace hostnpu::runtime
