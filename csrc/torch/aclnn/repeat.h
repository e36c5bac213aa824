// Looks a repeated call up, so that its kernel need not run again.
//
// The first call of a kind is watched. If all that its kernel did was to allocate the results and
// make one launch on those and the arguments, the thread keeps the results' layouts and the
// executor. A later call with the same key allocates, and launches that on its own addresses.
//
// So a kernel may depend only on its arguments, on the switches in the key (call_key.cpp), and on
// what is counted as an effect (device/effects.h).
#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/core/stack.h>
#include <c10/util/FunctionRef.h>

#include "aclnn/aclnn_base.h"

namespace hostnpu::backend {

using Results = c10::SmallVector<c10::IValue, 3>;

// The caller of an in-place operator has the result already.
enum class Wanted : uint8_t { Results, Nothing };

// `kernel` appends to `results`. `identity` tells it from every other kernel.
void repeat_or_run(const void* identity, c10::ArrayRef<c10::IValue> arguments, Results& results,
                   c10::function_ref<void()> kernel, Wanted wanted = Wanted::Results);

// Whether the thread is in the first call of a kernel, which a nested `repeat_or_run` would keep
// from being repeated.
bool is_watched();

// Has a boxed kernel give `results`, on a stack of its own.
void run_on_copy(c10::ArrayRef<c10::IValue> arguments, Results& results,
                 c10::function_ref<void(torch::jit::Stack*)> kernel);

void replace_arguments(torch::jit::Stack& stack, size_t count, Results& results);

namespace detail {

// A launch tells these to the call that is being watched, if there is one.
void note_described(size_t parameter, const c10::Storage& storage, bool written);
void note_lookup();  // As `launch_lookup`.
// True if the call takes the executor over, which is then repeatable.
bool offer_executor(const char* name, aclOpExecutor* executor, uint64_t workspace_size,
                    c10::DeviceIndex device);

}  // namespace detail
}  // namespace hostnpu::backend
