// Work that the caller does at once and by itself, through host pointers.
#pragma once

#include <span>

#include "runtime/task.h"

namespace hostnpu::runtime {

// A task of a client's, still without a body. With a null name it is a copy, which is not traced.
Task host_task(const char* name, std::span<const Operand> operands);

// Waits until the stream's earlier tasks have run, and orders nothing for the program.
void await_turn(void* stream);

// Submits that work, so that it is checked, ordered and traced.
void declare_host_launch(void* stream, const Task& task);

}  // namespace hostnpu::runtime
