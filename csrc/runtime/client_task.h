// Tasks whose body is a client's own code, behind handles.
#pragma once

#include <functional>
#include <span>

#include "runtime/task.h"

namespace hostnpu::runtime {

struct ClientWork {
  // Runs without the lock. An Error keeps its status as the stream's fault.
  std::function<void(std::span<std::byte* const> hosts, void* hold)> run;
  void (*release)(void* context);
  void* context;
  bool holds_memory;
};

void* create_client_task(const char* name, std::span<const Operand> operands, ClientWork work);
void destroy_client_task(void* task);

// Returns the submission's hold, or null.
void* submit_client_task(void* task, void* stream, Mode mode, bool finds_operands);

// From the body of a task that finds its operands.
void declare_found_operands(std::span<const Operand> operands);

}  // namespace hostnpu::runtime
