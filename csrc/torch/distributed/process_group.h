// The hccl backend of torch.distributed.
#pragma once

#include <chrono>
#include <cstdint>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <vector>

namespace hostnpu::backend::hccl {

// `gloo` connects the ranks, and must have no other user. `global_ranks` has an entry for each.
c10::intrusive_ptr<c10d::Backend> make_backend(const c10::intrusive_ptr<c10d::Backend>& gloo,
                                               std::vector<int64_t> global_ranks,
                                               std::chrono::milliseconds timeout);

// For a dry run in which this process plays one rank, and the others do not exist.
c10::intrusive_ptr<c10d::Backend> make_lone_backend(int rank, std::vector<int64_t> global_ranks,
                                                    std::chrono::milliseconds timeout);

}  // namespace hostnpu::backend::hccl
