#include "torch/collectives/mirror_transport.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

#include <cstring>
#include <deque>
#include <unordered_map>

namespace hostnpu::backend::hccl {

void MirrorTransport::exchange(std::span<const Message> sends, std::span<const Message> receives,
                               Timeout /*timeout*/) {
  if (sends.empty()) return;
  std::unordered_map<int, std::deque<Buffer>> by_peer;
  for (const Message& send : sends) by_peer[send.peer].push_back(send.buffer);
  for (const auto& [peer, target, channel] : receives) {
    std::deque<Buffer>& queue = by_peer[peer];
    const Buffer source = queue.empty() ? sends.front().buffer : queue.front();
    if (!queue.empty()) queue.pop_front();
    if (source.bytes() == target.bytes()) std::memmove(target.data, source.data, target.bytes());
  }
}

void MirrorTransport::all_reduce(Buffer buffer, Combine combine, Timeout /*timeout*/) {
  const at::Tensor values = at::from_blob(buffer.data, {buffer.count}, buffer.dtype);
  if (combine == Combine::Sum) values.mul_(ranks_);
  if (combine == Combine::Product) values.pow_(ranks_);
}

}  // namespace hostnpu::backend::hccl
