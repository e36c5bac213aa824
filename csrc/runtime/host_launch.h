// Work that the caller does itself, through host pointers, as a launch on a stream.
#pragma once

#include <span>

#include "runtime/launch.h"

namespace hostnpu::runtime {

// Waits until the stream's earlier tasks have run, and orders nothing for the program.
void await_turn(void* stream);

// Checks, orders and traces the work. Unlike `submit`, throws for an operand outside its
// allocation. With a null name it is a transfer, which is not traced.
void declare_host_launch(void* stream, const char* name, std::span<const Operand> operands);

}  // namespace hostnpu::runtime
