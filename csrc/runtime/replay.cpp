#include "runtime/replay.h"

#include <iomanip>
#include <map>
#include <sstream>

#include "runtime/capture.h"
#include "runtime/context.h"
#include "runtime/race/check.h"

namespace hostnpu::runtime {
namespace {

std::optional<Race> find_freed_memory(Graph& graph, const SourceLine* replayed_at) {
  if (graph.intact_at == captured_memory_version) return std::nullopt;
  const auto is_lost = [&](const std::shared_ptr<const CapturedAddress>& address) {
    return address->freed && (address->pool == 0 || address->pool != graph.pool);
  };
  const RecordedTask* first = nullptr;
  const auto look_at = [&](const RecordedTask& each) {
    if (first == nullptr && std::ranges::any_of(each.addresses, is_lost)) first = &each;
  };
  for (const Graph::Node& node : graph.nodes) node.for_each_task(look_at);
  if (first == nullptr) {
    graph.intact_at = captured_memory_version;
    return std::nullopt;
  }
  return Race{
      concat("A replay of ",
             describe_call(first->task.name, &graph.strands.front().name, first->source),
             " uses memory that has been freed since it was captured, and so whatever "
             "lives there now. Keep the graph's inputs alive, and copy new values into them."),
      replayed_at};
}

// The rest of the graph still runs, so that its events and collectives are not left waiting.
void* submit_node(Lock& lock, Stream& stream, const RecordedTask& recorded) {
  try {
    return submit(lock, stream, recorded.task, recorded.source).hold;
  } catch (const Error& error) {
    if (error.status() == Status::Race || error.status() == Status::NoResource) throw;
    stream.set_fault(stream.timeline.now, concat(recorded.task.name, ": ", error.what()));
    return nullptr;
  }
}

}  // namespace

void replay(void* graph, void* stream) {
  const SourceLine* const source = source_of_call();
  Lock lock = lock_runtime();
  const std::shared_ptr<Graph> replayed = find_graph(lock, graph);
  const std::shared_ptr<Stream> trunk = stream_for_work(lock, stream).shared_from_this();
  if (replayed->capturing || trunk->records()) {
    fail(Status::StreamCaptured, "a graph cannot be replayed within a capture or an update");
  }
  if (trunk->timeline.name.device != replayed->device) {
    fail(Status::InvalidHandle, "the graph was captured on device ", replayed->device,
         ", and cannot run on ", trunk->timeline.name);
  }
  if (auto freed = checks_races() ? find_freed_memory(*replayed, source) : std::nullopt) {
    RaceCheck races(std::move(*freed));
    races.refuse_if_strict(lock);
    races.report(lock);
  }

  std::vector<std::shared_ptr<Stream>> strands{trunk};
  for (size_t index = 1; index < replayed->strands.size(); ++index) {
    strands.push_back(branch_of(lock, *trunk, index - 1).shared_from_this());
    strands.back()->timeline.name = replayed->strands[index].name;
  }
  std::map<size_t, void*> holds;
  for (size_t index = 0; index < replayed->nodes.size(); ++index) {
    const Graph::Node& node = replayed->nodes[index];
    Stream& target = *strands[node.strand];
    if (node.holder) {
      block_for_hold(lock, target, holds[*node.holder]);
    } else if (void* const hold = submit_node(lock, target, node.recorded)) {
      holds[index] = hold;
    }
  }
}

uint32_t graph_id(void* graph) { return find_graph(lock_runtime(), graph)->id; }

void set_graph_pool(void* graph, uint64_t pool) {
  const Lock lock = lock_runtime();
  find_graph(lock, graph)->pool = pool;
  ++captured_memory_version;
}

std::string describe_graph(void* graph) {
  const Lock lock = lock_runtime();
  const Graph& described = *find_graph(lock, graph);
  std::ostringstream text;
  const char* separator = "";
  const auto write = [&](const Graph::Node& node, const Task& task) {
    std::string name(node.holder ? "a wait for a collective" : task.name);
    std::erase_if(name, [](unsigned char letter) { return letter < ' '; });
    text << std::exchange(separator, ",") << "\n {\"name\": " << std::quoted(name)
         << ", \"stream\": " << described.strands[node.strand].name.id << ", \"shapes\": [";
    for (const Operand& operand : task.operands) {
      text << (&operand == task.operands.begin() ? "[" : ", [") << join(operand.shape) << ']';
    }
    text << "]}";
  };
  for (const Graph::Node& node : described.nodes) {
    node.for_each_task([&](const RecordedTask& each) { write(node, each.task); });
  }
  return concat('[', text.str(), "\n]\n");
}

}  // namespace hostnpu::runtime
