// What to do when the tensors of one call share memory.
#pragma once

#include <vector>

#include "api/objects/objects.h"

namespace hostnpu::api {

// The slots of the inputs that `plan` could overwrite before it has read them. Refuses an output
// that overlaps itself or another output, since then no result is the right one.
std::vector<int> endangered_inputs(const Executor& executor, const ops::Plan& plan);

}  // namespace hostnpu::api
