// Reductions: what the vendor's library accepts, and how each is made of Gloo's all-reduce.
#pragma once

#include <c10/util/FunctionRef.h>

#include <string_view>
#include <vector>

#include "torch/collectives/transport.h"

namespace hostnpu::backend::hccl {

struct Reducer {
  std::string_view name;  // As in torch.distributed.ReduceOp.
  Combine combine = Combine::Sum;
  bool averages = false;
  bool scales = false;  // By `factor`, which may differ between ranks, before the sum.
  double factor = 1;
};

// The inputs, end to end, are combined over all ranks. `output` gets the part from `first` on.
struct Reduction {
  Reducer reducer;
  std::vector<Buffer> inputs;
  Buffer output;
  int64_t first = 0;
};

// Why the simulated chip refuses the reduction, or nothing.
std::string why_irreducible(const Reducer& reducer, c10::ScalarType dtype);
// Whether `run` can do it all the same.
bool can_reduce(c10::ScalarType dtype);

// `call` is for the message.
void check_reducer(std::string_view call, const Reducer& reducer, c10::ScalarType dtype);

// As Transport::all_reduce.
using AllReduce = c10::function_ref<void(Buffer, Combine)>;

// The most that `run` gives to `all_reduce`.
size_t wire_bytes(const Reduction& reduction);

// Calls `all_reduce` once, unless there are no elements. Without `may_work_in_place`, nothing is
// written if that throws.
void run(const Reduction& reduction, int ranks, AllReduce all_reduce, bool may_work_in_place);

// What an all-reduce does with two ranks' elements.
void accumulate(Buffer total, Buffer term, Combine combine);

}  // namespace hostnpu::backend::hccl
