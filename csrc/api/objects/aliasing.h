// What to do when the tensors of one call share memory.
#pragma once

#include <vector>

#include "api/objects/objects.h"

namespace hostnpu::api {

// The slots of the inputs that `plan` could overwrite before it has read them. Refuses an output
// that overlaps itself or another output, since then no result is the right one.
std::vector<int> endangered_inputs(const Executor& executor, const ops::Plan& plan);

// A quick test that no output's span meets that of another operand. False for many operands.
bool outputs_lie_apart(const Executor& executor);

}  // namespace hostnpu::api
