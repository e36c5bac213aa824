// Before any data moves, the ranks compare their calls. Left to Gloo, a difference in size aborts
// the process, one in dtype gives a wrong sum, and one in the collective hangs.
#pragma once

#include <c10/util/Exception.h>

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "torch/collectives/collective.h"
#include "torch/collectives/transport.h"

namespace hostnpu::backend::hccl {

struct Membership {
  int rank;
  std::vector<int64_t> global_ranks;  // Of each rank of the group: what users know them by.

  int size() const { return static_cast<int>(global_ranks.size()); }
};

// Every rank has seen the same calls and throws this too, so the group is still in step.
struct Disagreement : c10::Error {
  using c10::Error::Error;
};

// Data that travels with a rank's statement, which saves a small collective its own exchange.
struct alignas(8) Enclosure : std::array<std::byte, 1024> {};

// `refusal` is why this rank's previous collective was refused, or empty. Gives each rank's
// enclosure.
std::vector<Enclosure> agree_with_all(const Schedule& schedule, std::string_view refusal,
                                      const Membership& group, Transport& transport,
                                      Timeout timeout, const Enclosure& enclosure = {});

// For a schedule of one message, whose channel is used, with the next one for the other direction.
void agree_with_peer(const Schedule& schedule, const Membership& group, Transport& transport,
                     Timeout timeout);

}  // namespace hostnpu::backend::hccl
