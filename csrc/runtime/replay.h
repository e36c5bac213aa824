// Submits a graph's tasks again, so that each replay is checked and traced like the calls it stands
// for.
#pragma once

#include <cstdint>
#include <string>

namespace hostnpu::runtime {

// Never waits for the stream.
void replay(void* graph, void* stream);

uint32_t graph_id(void* graph);

// Memory that is freed into this pool still belongs to the graph.
void set_graph_pool(void* graph, uint64_t pool);

// A JSON array, with an object for each task.
std::string describe_graph(void* graph);

}  // namespace hostnpu::runtime
