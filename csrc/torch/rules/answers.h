// Results that the vendor's adapter makes in a way of its own. adapter.toml says when.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace hostnpu::backend {

// Replaces the arguments on the stack with the results.
using Answer = void (*)(const c10::OperatorHandle& op, torch::jit::Stack& stack);

// Call it while the library loads. `name` must be static.
void register_answer(std::string_view name, Answer answer);
Answer find_answer(std::string_view name);

}  // namespace hostnpu::backend
