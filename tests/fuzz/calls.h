// The two kinds of program that the API's fuzzer runs.
#pragma once

#include "choices.h"

namespace hostnpu::test {

// Takes a valid call of an operator, changes it step by step and runs it after each step.
void call_operator(Choices& choices);

// Calls the runtime and the object API in any order, with live, stale and made-up handles.
void call_runtime(Choices& choices);

}  // namespace hostnpu::test
