// Each collective, as the ranges that this rank reads and writes.
#include <array>
#include <utility>
#include <vector>

#include "api/arguments.h"
#include "api/hccl/communicators.h"
#include "base/dtype.h"
#include "runtime/hold.h"
#include "runtime/limits.h"

using namespace hostnpu;
using api::Group;
using api::hccl_guarded;

namespace {

using Request = bridge::CollectiveRequest;
using Kind = Request::Kind;
using Ranges = std::vector<bridge::DeviceRange>;

// The calls of this thread's open group, which their streams do not wait for until it ends.
thread_local int group_depth = 0;
thread_local std::vector<std::pair<aclrtStream, hostnpuHold*>> unawaited;

void await_calls() {
  if (group_depth > 0) return;
  for (const auto& [stream, hold] : std::exchange(unawaited, {})) {
    runtime::block_for_hold(stream, hold);
  }
}

bridge::DeviceRange range_of(const void* buffer, uint64_t count, HcclDataType type,
                             uint64_t offset = 0) {
  constexpr std::array kDTypes{ACL_INT8,   ACL_INT16,  ACL_INT32,  ACL_FLOAT16,
                               ACL_FLOAT,  ACL_INT64,  ACL_UINT64, ACL_UINT8,
                               ACL_UINT16, ACL_UINT32, ACL_DOUBLE, ACL_BF16};
  api::check_range("dataType", type, HCCL_DATA_TYPE_INT8, HCCL_DATA_TYPE_BFP16);
  api::check_range<uint64_t>("A count", count, 0, runtime::kMaxElements);
  if (count > 0) api::check_not_null(buffer, "A buffer");
  const aclDataType dtype = kDTypes.at(type);
  // As integers, since the pointer is the caller's and may be anything.
  const uintptr_t address =
      reinterpret_cast<uintptr_t>(buffer) + (offset * size_of(static_cast<DType>(dtype)));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<const void*>(address), static_cast<int64_t>(count), dtype};
}

Ranges one(const void* buffer, uint64_t count, HcclDataType type) {
  return {range_of(buffer, count, type)};
}

Ranges for_each_rank(const Group& group, const void* buffer, uint64_t count, HcclDataType type) {
  Ranges ranges;
  for (uint64_t rank = 0; rank < group.ranks; ++rank) {
    ranges.push_back(range_of(buffer, count, type, rank * count));
  }
  return ranges;
}

Ranges for_each_rank(const Group& group, const void* buffer, const uint64_t* counts,
                     const uint64_t* offsets, HcclDataType type) {
  api::check_not_null(counts, "An array of counts");
  api::check_not_null(offsets, "An array of offsets");
  Ranges ranges;
  for (uint64_t rank = 0; rank < group.ranks; ++rank) {
    ranges.push_back(range_of(buffer, counts[rank], type, offsets[rank]));
  }
  return ranges;
}

int checked_rank(const char* name, uint32_t rank, const Group& group) {
  api::check_range(name, rank, 0U, group.ranks - 1);
  return static_cast<int>(rank);
}

int checked_op(HcclReduceOp op) {
  api::check_range("op", op, HCCL_REDUCE_SUM, HCCL_REDUCE_MIN);
  return op;
}

Request transfer(const Group& group, const HcclSendRecvItem& item) {
  api::check_range("sendRecvType", item.sendRecvType, HCCL_SEND, HCCL_RECV);
  const Ranges data = one(item.buf, item.count, item.dataType);
  const int peer = checked_rank("The other rank", item.remoteRank, group);
  return item.sendRecvType == HCCL_SEND ? Request{Kind::Send, data, {}, peer}
                                        : Request{Kind::Receive, {}, data, peer};
}

// `describe` gives the requests for a group. All are checked before any starts.
template <class Describe>
HcclResult start(const char* function, HcclComm comm, aclrtStream stream,
                 const Describe& describe) {
  return hccl_guarded(function, [&] {
    const std::shared_ptr<Group> group = api::find_group(comm);
    for (const Request& request : std::vector<Request>{describe(*group)}) {
      unawaited.emplace_back(stream, group->communicator->start(request, stream));
    }
    await_calls();
  });
}

}  // namespace

HcclResult HcclAllReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& /*group*/) {
    return Request{Kind::AllReduce, one(sendBuf, count, dataType), one(recvBuf, count, dataType), 0,
                   checked_op(op)};
  });
}

HcclResult HcclReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType,
                      HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return Request{Kind::Reduce, one(sendBuf, count, dataType),
                   group.rank == root ? one(recvBuf, count, dataType) : Ranges{},
                   checked_rank("root", root, group), checked_op(op)};
  });
}

HcclResult HcclReduceScatter(void* sendBuf, void* recvBuf, uint64_t recvCount,
                             HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return Request{Kind::ReduceScatter, for_each_rank(group, sendBuf, recvCount, dataType),
                   one(recvBuf, recvCount, dataType), 0, checked_op(op)};
  });
}

HcclResult HcclBroadcast(void* buf, uint64_t count, HcclDataType dataType, uint32_t root,
                         HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    Request request{.kind = Kind::Broadcast, .rank = checked_rank("root", root, group)};
    (group.rank == root ? request.inputs : request.outputs) = one(buf, count, dataType);
    return request;
  });
}

HcclResult HcclAllGather(void* sendBuf, void* recvBuf, uint64_t sendCount, HcclDataType dataType,
                         HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return Request{Kind::AllGather, one(sendBuf, sendCount, dataType),
                   for_each_rank(group, recvBuf, sendCount, dataType)};
  });
}

HcclResult HcclScatter(void* sendBuf, void* recvBuf, uint64_t recvCount, HcclDataType dataType,
                       uint32_t root, HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return Request{
        Kind::Scatter,
        group.rank == root ? for_each_rank(group, sendBuf, recvCount, dataType) : Ranges{},
        one(recvBuf, recvCount, dataType), checked_rank("root", root, group)};
  });
}

HcclResult HcclAlltoAll(const void* sendBuf, uint64_t sendCount, HcclDataType sendType,
                        void* recvBuf, uint64_t recvCount, HcclDataType recvType, HcclComm comm,
                        aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return Request{Kind::AllToAll, for_each_rank(group, sendBuf, sendCount, sendType),
                   for_each_rank(group, recvBuf, recvCount, recvType)};
  });
}

HcclResult HcclAlltoAllV(const void* sendBuf, const uint64_t* sendCounts,
                         const uint64_t* sendOffsets, HcclDataType sendType, void* recvBuf,
                         const uint64_t* recvCounts, const uint64_t* recvOffsets,
                         HcclDataType recvType, HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return Request{Kind::AllToAll, for_each_rank(group, sendBuf, sendCounts, sendOffsets, sendType),
                   for_each_rank(group, recvBuf, recvCounts, recvOffsets, recvType)};
  });
}

HcclResult HcclSend(void* sendBuf, uint64_t count, HcclDataType dataType, uint32_t destRank,
                    HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return transfer(group, {HCCL_SEND, sendBuf, count, dataType, destRank});
  });
}

HcclResult HcclRecv(void* recvBuf, uint64_t count, HcclDataType dataType, uint32_t srcRank,
                    HcclComm comm, aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    return transfer(group, {HCCL_RECV, recvBuf, count, dataType, srcRank});
  });
}

HcclResult HcclBatchSendRecv(const HcclSendRecvItem* items, uint32_t itemCount, HcclComm comm,
                             aclrtStream stream) {
  return start(__func__, comm, stream, [&](const Group& group) {
    if (itemCount > 0) api::check_not_null(items, "items");
    std::vector<Request> requests;
    for (const auto& item : std::span(items, itemCount)) requests.push_back(transfer(group, item));
    return requests;
  });
}

HcclResult HcclGroupStart() {
  ++group_depth;
  return HCCL_SUCCESS;
}

HcclResult HcclGroupEnd() {
  return hccl_guarded(__func__, [] {
    if (group_depth == 0) fail(Status::InvalidParam, "this thread has not called HcclGroupStart");
    --group_depth;
    await_calls();
  });
}
