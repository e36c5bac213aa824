// The network of a process that plays one rank of many. Every other rank does what this one does.
#pragma once

#include "torch/collectives/transport.h"

namespace hostnpu::backend::hccl {

class MirrorTransport final : public Transport {
 public:
  explicit MirrorTransport(int ranks) : ranks_(ranks) {}

  bool has_peers() const override { return false; }

  // A peer sends what it is sent, or else what the first peer is. If there is no such message, or
  // it has another size, the buffer stays as it was.
  void exchange(std::span<const Message> sends, std::span<const Message> receives,
                Timeout timeout) override;
  void all_reduce(Buffer buffer, Combine combine, Timeout timeout) override;
  void abort() override {}

 private:
  int ranks_;
};

}  // namespace hostnpu::backend::hccl
