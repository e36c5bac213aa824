// libhccl.so, up to where it hands a request to PyTorch's Gloo. No other rank exists.
#include "bridge/collectives.h"
#include "hccl/hccl.h"
#include "program.h"

namespace hostnpu::test {
namespace {

// Checks what Gloo's side relies on, and moves nothing. A failed check ends the program, since
// the library would turn an exception into a status.
class CheckingCommunicator final : public bridge::Communicator {
 public:
  explicit CheckingCommunicator(int ranks) : ranks_(ranks) {}

  hostnpuHold* start(const bridge::CollectiveRequest& request,
                     aclrtStream /*stream*/) noexcept override {
    expect(request.rank >= 0 && request.rank < ranks_);
    for (const auto* ranges : {&request.inputs, &request.outputs}) {
      expect(ranges->size() <= 1 || std::ssize(*ranges) == ranks_);
      for (const auto& range : *ranges)
        expect(range.count >= 0 && aclDataTypeSize(range.dtype) > 0);
    }
    return nullptr;
  }

  bool is_broken() override { return false; }

 private:
  int ranks_;
};

constexpr bridge::Collectives kCheckingCollectives{
    [] { return std::string("root"); },
    // NOLINTNEXTLINE(performance-unnecessary-value-param): the type is given.
    [](const std::string&, int, int ranks, auto) -> std::unique_ptr<bridge::Communicator> {
      return std::make_unique<CheckingCommunicator>(ranks);
    }};

constexpr int kMostRanks = 4;

int join_ranks(Program& p, bool with_config) {
  HcclRootInfo root{};
  if (!p.choices().one_in(8)) ok(HcclGetRootInfo(&root));
  const uint32_t ranks = p.below(kMostRanks + 1);
  const uint32_t rank = p.below(kMostRanks);
  HcclComm* const made = p.make(kCommunicator);
  return with_config ? HcclCommInitRootInfoConfig(ranks, &root, rank, p.result(), made)
                     : HcclCommInitRootInfo(ranks, &root, rank, made);
}

std::array<uint64_t, kMostRanks> per_rank(Program& p) {
  return {p.number(), p.number(), p.number(), p.number()};
}

int send_and_receive(Program& p) {
  std::array<HcclSendRecvItem, 2> items{};
  for (auto& item : items) item = {p.below(3), p.address(), p.number(), p.below(13), p.number()};
  return HcclBatchSendRecv(items.data(), p.below(3), p.pick(kCommunicator), p.stream());
}

}  // namespace

std::vector<Action> collective_actions() {
  hostnpuProvideCollectives(&kCheckingCollectives);
  return {
      CALL(HcclSetConfig(p.number(), {p.number()})),
      CALL(HcclGetRootInfo(p.result())),
      CALL(join_ranks(p, false)),
      CALL(join_ranks(p, true)),
      CALL(HcclCommDestroy(p.pick(kCommunicator))),
      CALL(HcclGetCommName(p.pick(kCommunicator), p.result())),
      CALL(HcclGetCommAsyncError(p.pick(kCommunicator), p.result())),
      CALL(HcclAllReduce(p.address(), p.address(), p.number(), p.below(13), p.number(),
                         p.pick(kCommunicator), p.stream())),
      CALL(HcclReduce(p.address(), p.address(), p.number(), p.below(13), p.number(), p.number(),
                      p.pick(kCommunicator), p.stream())),
      CALL(HcclReduceScatter(p.address(), p.address(), p.number(), p.below(13), p.number(),
                             p.pick(kCommunicator), p.stream())),
      CALL(HcclBroadcast(p.address(), p.number(), p.below(13), p.number(), p.pick(kCommunicator),
                         p.stream())),
      CALL(HcclAllGather(p.address(), p.address(), p.number(), p.below(13), p.pick(kCommunicator),
                         p.stream())),
      CALL(HcclScatter(p.address(), p.address(), p.number(), p.below(13), p.number(),
                       p.pick(kCommunicator), p.stream())),
      CALL(HcclAlltoAll(p.address(), p.number(), p.below(13), p.address(), p.number(), p.below(13),
                        p.pick(kCommunicator), p.stream())),
      CALL(HcclAlltoAllV(p.address(), per_rank(p).data(), per_rank(p).data(), p.below(13),
                         p.address(), per_rank(p).data(), per_rank(p).data(), p.below(13),
                         p.pick(kCommunicator), p.stream())),
      CALL(HcclSend(p.address(), p.number(), p.below(13), p.number(), p.pick(kCommunicator),
                    p.stream())),
      CALL(HcclRecv(p.address(), p.number(), p.below(13), p.number(), p.pick(kCommunicator),
                    p.stream())),
      CALL(send_and_receive(p)),
      CALL(p.at_end(HcclGroupEnd), HcclGroupStart()),
      CALL(HcclGroupEnd()),
  };
}

}  // namespace hostnpu::test
