#include "torch/collectives/agreement.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "hostnpu/hostnpu.h"
#include "torch/client/status.h"

namespace hostnpu::backend::hccl {
namespace {

// FNV-1a. std::hash may differ between the machines of one job.
constexpr uint64_t kEmptyDigest = 0xcbf29ce484222325;

constexpr uint64_t mix(uint64_t digest, uint64_t value) { return (digest ^ value) * 0x100000001b3; }

// What one rank sends to another, or expects of it.
struct Traffic {
  int64_t elements = 0;
  uint64_t digest = kEmptyDigest;  // Of each message's size and dtype.

  void add(const Buffer& buffer) {
    if (buffer.count == 0) return;
    elements += buffer.count;
    digest = mix(mix(digest, buffer.count), static_cast<uint64_t>(buffer.dtype));
  }
};

// These travel as bytes, so their size is fixed and they have no padding.
struct Statement {
  using Text = std::array<char, 248>;

  uint64_t terms = kEmptyDigest;
  uint64_t consistent = 1;
  uint64_t card = kEmptyDigest;
  int64_t tag = 0;
  Text passed{};
  Text refusal{};

  Statement() = default;

  Statement(const Schedule& schedule, std::string_view why_refused)
      : consistent(schedule.consistent ? 1 : 0), tag(schedule.tag) {
    for (const char letter : schedule.terms) terms = mix(terms, static_cast<unsigned char>(letter));
    for (const char letter : schedule.card) card = mix(card, static_cast<unsigned char>(letter));
    schedule.passed.copy(passed.data(), passed.size() - 1);
    why_refused.copy(refusal.data(), refusal.size() - 1);
  }

  bool follows_refusal() const { return refusal.front() != '\0'; }
};

// No source says what a card does then, so this is never an error.
void report_shared_card(const Statement& mine, const Statement& theirs, const Membership& group,
                        int peer) {
  if (peer == group.rank || mine.card == kEmptyDigest || mine.card != theirs.card) return;
  const std::string message =
      c10::str("Ranks ", group.global_ranks[group.rank], " and ", group.global_ranks[peer],
               " use the same device, which fails on a card (assumed). Call "
               "torch.npu.set_device(local_rank) before making tensors.");
  check(hostnpuReportFinding(HOSTNPU_FINDING_CHIP, message.c_str(), nullptr),
        "hostnpuReportFinding");
}

struct Link {
  Traffic sent;
  Traffic expected;
};

template <class T>
Buffer bytes_of(T* objects, size_t count = 1) {
  return {reinterpret_cast<std::byte*>(objects), static_cast<int64_t>(count * sizeof(T))};
}

// Every rank's statement and links. Each rank judges the same table, and so judges alike.
class Table {
 public:
  Table(const Schedule& schedule, std::string_view refusal, const Membership& group)
      : group_(group),
        statements_(group.size()),
        links_(group.size(), std::vector<Link>(group.size())) {
    statements_[group.rank] = Statement(schedule, refusal);
    for (const Message& send : schedule.sends) links_[group.rank][send.peer].sent.add(send.buffer);
    for (const Message& receive : schedule.receives) {
      links_[group.rank][receive.peer].expected.add(receive.buffer);
    }
  }

  // One message for each peer, since each costs Gloo a round trip.
  std::vector<Enclosure> share(const Enclosure& enclosure, Transport& transport, Timeout timeout) {
    const size_t link_bytes = group_.size() * sizeof(Link);
    const size_t enclosed_at = sizeof(Statement) + link_bytes;
    const size_t row_bytes = enclosed_at + sizeof(Enclosure);
    std::vector<std::byte> rows(group_.size() * row_bytes);
    const auto row = [&](int rank) { return bytes_of(&rows[rank * row_bytes], row_bytes); };
    const int self = group_.rank;
    std::memcpy(row(self).data, &statements_[self], sizeof(Statement));
    std::memcpy(row(self).data + sizeof(Statement), links_[self].data(), link_bytes);
    std::memcpy(row(self).data + enclosed_at, enclosure.data(), sizeof(Enclosure));

    std::vector<Message> sends;
    std::vector<Message> receives;
    for (int peer = 0; peer < group_.size(); ++peer) {
      if (peer == self) continue;
      sends.push_back({peer, row(self)});
      receives.push_back({peer, row(peer)});
    }
    transport.exchange(sends, receives, timeout);
    std::vector<Enclosure> enclosures(group_.size(), enclosure);
    for (const auto& [peer, buffer, channel] : receives) {
      std::memcpy(enclosures[peer].data(), buffer.data + enclosed_at, sizeof(Enclosure));
      std::memcpy(&statements_[peer], buffer.data, sizeof(Statement));
      std::memcpy(links_[peer].data(), buffer.data + sizeof(Statement), link_bytes);
      report_shared_card(statements_[self], statements_[peer], group_, peer);
    }
    return enclosures;
  }

  bool agrees() const { return same_terms() && first_mismatch().empty(); }

  // A rank whose collective was refused sent nothing and went on. If the others were not refused,
  // they are still in that collective, and it is a call ahead of them.
  bool is_ahead(int rank) const {
    return statements_[rank].follows_refusal() &&
           !std::ranges::all_of(statements_, &Statement::follows_refusal);
  }

  std::string describe() const {
    std::string text;
    for (int rank = 0; rank < group_.size(); ++rank) {
      const Statement& statement = statements_[rank];
      text += c10::str("\n  rank ", group_.global_ranks[rank], ": ",
                       is_ahead(rank) ? statement.refusal.data() : statement.passed.data());
    }
    return same_terms() ? text + first_mismatch() : text;
  }

 private:
  bool same_terms() const {
    return std::ranges::all_of(statements_, [&](const Statement& statement) {
      return statement.consistent != 0 && statement.terms == statements_.front().terms;
    });
  }

  std::string first_mismatch() const {
    for (int from = 0; from < group_.size(); ++from) {
      for (int to = 0; to < group_.size(); ++to) {
        const Traffic& sent = links_[from][to].sent;
        const Traffic& expected = links_[to][from].expected;
        if (sent.digest == expected.digest) continue;
        return c10::str("\nRank ", group_.global_ranks[from], " sends ", sent.elements,
                        " elements to rank ", group_.global_ranks[to], ", which expects ",
                        expected.elements,
                        sent.elements == expected.elements ? " of another dtype or split." : ".");
      }
    }
    return {};
  }

  const Membership& group_;
  std::vector<Statement> statements_;
  std::vector<std::vector<Link>> links_;
};

[[noreturn]] void disagree(const Schedule& schedule, const std::string& calls) {
  throw Disagreement(
      {__func__, __FILE__, __LINE__},
      c10::str(schedule.name, ": The calls of the ranks do not match, so no data was transferred.",
               calls, error_line(ErrorCode::DistributedParameter)));
}

}  // namespace

std::vector<Enclosure> agree_with_all(const Schedule& schedule, std::string_view refusal,
                                      const Membership& group, Transport& transport,
                                      Timeout timeout, const Enclosure& enclosure) {
  Table table(schedule, refusal, group);
  std::vector<Enclosure> enclosures = table.share(enclosure, transport, timeout);
  if (table.agrees()) return enclosures;
  if (!table.is_ahead(group.rank)) disagree(schedule, table.describe());
  return agree_with_all(schedule, {}, group, transport, timeout, enclosure);
}

void agree_with_peer(const Schedule& schedule, const Membership& group, Transport& transport,
                     Timeout timeout) {
  const bool sending = !schedule.sends.empty();
  const Message& payload = sending ? schedule.sends.front() : schedule.receives.front();
  Statement mine(schedule, {});
  Statement theirs;
  const Message out{payload.peer, bytes_of(&mine), payload.channel + (sending ? 0 : 1)};
  const Message in{payload.peer, bytes_of(&theirs), payload.channel + (sending ? 1 : 0)};
  transport.exchange({&out, 1}, {&in, 1}, timeout);
  report_shared_card(mine, theirs, group, payload.peer);
  if (!sending && mine.tag != theirs.tag) {
    const std::string message =
        c10::str("A receive with the tag ", mine.tag, " gets a message with the tag ", theirs.tag,
                 ". A card ignores tags: post the receives in the order of the sends.");
    check(hostnpuReportFinding(HOSTNPU_FINDING_CHIP, message.c_str(), nullptr),
          "hostnpuReportFinding");
  }
  if (mine.terms == theirs.terms) return;
  disagree(schedule,
           c10::str("\n  rank ", group.global_ranks[group.rank], ": ", mine.passed.data(),
                    "\n  rank ", group.global_ranks[payload.peer], ": ", theirs.passed.data()));
}

}  // namespace hostnpu::backend::hccl
