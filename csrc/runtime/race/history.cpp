#include "runtime/race/history.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

constexpr size_t kFirstCapacity = 4;
constexpr size_t kShortSearch = 16;  // Looking at this many accesses costs about one index entry.

// The capacity of all logs together.
size_t total_capacity = 0;

bool writes(const Operand& operand) { return operand.access != Access::Read; }

// Keeps the newest access of each footprint: whatever races with an older one races with it too.
// A collision in the table only lets a repeat survive until the next time.
void drop_repeats(std::vector<PastAccess>& accesses) {
  static std::array<uint16_t, 2 * kMaxAccessesPerLog> newest;
  static_assert(std::has_single_bit(kMaxAccessesPerLog) && kMaxAccessesPerLog <= UINT16_MAX);
  const size_t buckets = 2 * std::bit_ceil(accesses.size());
  const int shift = std::countl_zero(buckets) + 1;
  const auto bucket_of = [&](const Footprint& footprint) -> uint16_t& {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return newest[(footprint.begin * kGoldenRatio + footprint.end) * kGoldenRatio >> shift];
  };
  for (size_t index = 0; index < accesses.size(); ++index) {
    bucket_of(accesses[index].footprint) = index;
  }
  size_t kept = 0;
  for (size_t index = 0; index < accesses.size(); ++index) {
    const size_t last = bucket_of(accesses[index].footprint);
    if (last == index || accesses[last].footprint != accesses[index].footprint) {
      accesses[kept++] = accesses[index];
    }
  }
  accesses.erase(accesses.begin() + static_cast<ptrdiff_t>(kept), accesses.end());
}

[[gnu::cold]] Race describe_race(const Actor& actor, bool actor_writes, const PastAccess& past,
                                 const StreamName& past_stream, bool past_writes) {
  const StreamName* const stream = actor.stream != nullptr ? &actor.stream->name : nullptr;
  const std::string remedy =
      stream != nullptr
          ? concat("Make ", *stream, " wait for ", past_stream, ": ", client().order_streams)
          : concat("Wait for ", past_stream, " first: ", client().await_stream);
  const std::string earlier = concat(describe_call(past.name, &past_stream, past.source),
                                     " may still be ", past_writes ? "writing" : "reading");
  // Any number of lines may get the block next. The cause is the earlier call, so they are merged.
  if (past.freed && stream != nullptr) {
    return {concat(earlier,
                   " a tensor that has been freed, and whose memory is in use again. "
                   "Before freeing it, call record_stream, or make its own stream wait for ",
                   past_stream, '.'),
            past.source};
  }
  return {concat(describe_call(actor.name, stream, actor.source),
                 actor_writes ? " writes" : " reads", " memory that ", earlier, ". ", remedy, '.'),
          actor.source};
}

}  // namespace

std::string describe_call(std::string_view name, const StreamName* stream,
                          const SourceLine* source) {
  const std::string place = source != nullptr ? concat(" (", client().describe(source), ')') : "";
  return stream != nullptr ? concat(name, " on ", *stream, place)
                           : concat(name, " on the host", place);
}

AccessLog::~AccessLog() { total_capacity -= accesses_.capacity(); }

void AccessLog::add(const Operand& operand, const Actor& actor, Tick settled) {
  if (last_tick() <= settled) {
    accesses_.clear();
    drop_index();
  }
  if (accesses_.size() == accesses_.capacity()) make_room(settled);
  accesses_.emplace_back(operand, actor);
}

void AccessLog::drop_index() {
  index_.reset();
  searched_ = 0;
}

void AccessLog::make_room(Tick settled) {
  drop_index();
  accesses_.erase(accesses_.begin(),
                  std::ranges::upper_bound(accesses_, settled, {}, &PastAccess::tick));
  drop_repeats(accesses_);
  const size_t capacity = accesses_.capacity();
  const bool may_grow = capacity < kMaxAccessesPerLog && total_capacity + capacity <= kMaxAccesses;
  // Growing early keeps these passes rare, and so their cost per access small.
  if (capacity == 0 || (may_grow && accesses_.size() > capacity / 16)) {
    accesses_.reserve(std::max(kFirstCapacity, 2 * capacity));
    total_capacity += accesses_.capacity() - capacity;
  } else if (const auto most = std::ssize(accesses_) - static_cast<ptrdiff_t>(capacity / 2);
             most > 0) {
    accesses_.erase(accesses_.begin(), accesses_.begin() + most);
  }
}

const PastAccess* AccessLog::find_overlap(const Footprint& footprint, Tick ordered) const {
  const bool is_long =
      accesses_.size() > kShortSearch && accesses_.rbegin()[kShortSearch].tick > ordered;
  if (is_long && (index_ || searched_ > kShortSearch * accesses_.size())) {
    return find_by_index(footprint, ordered);
  }
  for (auto past = accesses_.rbegin(); past != accesses_.rend() && past->tick > ordered; ++past) {
    searched_ += is_long ? 1 : 0;
    if (past->footprint.spans_meet(footprint) && overlap(past->footprint, footprint)) return &*past;
  }
  return nullptr;
}

const PastAccess* AccessLog::find_by_index(const Footprint& footprint, Tick ordered) const {
  if (!index_) index_ = std::make_unique<AccessIndex>();
  while (index_->size() < accesses_.size()) index_->add(accesses_[index_->size()].footprint);
  const PastAccess* newest = nullptr;
  index_->for_each_candidate(footprint, [&](size_t position) {
    const PastAccess& past = accesses_[position];
    const bool newer = past.tick > ordered && (newest == nullptr || &past > newest);
    if (newer && overlap(past.footprint, footprint)) newest = &past;
  });
  return newest;
}

void AccessLog::forget(const Footprint& range, Tick up_to) {
  if (accesses_.empty() || accesses_.front().tick > up_to) return;
  const size_t removed = std::erase_if(accesses_, [&](const PastAccess& past) {
    return past.tick <= up_to && past.footprint.spans_meet(range);
  });
  if (removed > 0) drop_index();
}

void History::forget(const Footprint& range, const Clock& clock) {
  for (Visitor& visitor : visitors_) {
    visitor.reads.forget(range, clock[visitor.slot]);
    visitor.writes.forget(range, clock[visitor.slot]);
  }
}

void AccessLog::mark_freed(const Footprint& range, Tick ordered) {
  for (auto past = accesses_.rbegin(); past != accesses_.rend() && past->tick > ordered; ++past) {
    past->freed |= past->footprint.spans_meet(range);
  }
}

void History::mark_freed(const Footprint& range, const Timeline& owner) {
  for (Visitor& other : visitors_) {
    if (other.slot == owner.slot) continue;
    const Tick ordered = std::max(host_clock[other.slot], owner.waited[other.slot]);
    other.reads.mark_freed(range, ordered);
    other.writes.mark_freed(range, ordered);
  }
}

std::optional<Race> History::find_race(const Actor& actor, const Operand& operand) const {
  for (const Visitor& other : visitors_) {
    if (actor.stream != nullptr && actor.stream->slot == other.slot) continue;
    const Tick ordered = std::max(host_clock[other.slot],
                                  actor.stream != nullptr ? actor.stream->waited[other.slot] : 0);
    if ((writes(operand) ? other.last_tick() : other.writes.last_tick()) <= ordered) continue;
    const Footprint footprint = Footprint::of(operand);
    if (const PastAccess* const past = other.writes.find_overlap(footprint, ordered)) {
      return describe_race(actor, writes(operand), *past, other.name, true);
    }
    if (!writes(operand)) continue;
    if (const PastAccess* const past = other.reads.find_overlap(footprint, ordered)) {
      return describe_race(actor, true, *past, other.name, false);
    }
  }
  return std::nullopt;
}

void History::record(const Actor& actor, const Operand& operand) {
  Visitor& visitor = visitor_for(*actor.stream);
  AccessLog& log = writes(operand) ? visitor.writes : visitor.reads;
  log.add(operand, actor, host_clock[visitor.slot]);
}

History::Visitor& History::visitor_for(const Timeline& stream) {
  for (Visitor& visitor : visitors_) {
    if (visitor.slot != stream.slot) continue;
    visitor.name = stream.name;  // The slot may have passed to another stream.
    return visitor;
  }
  return visitors_.emplace_back(Visitor{stream.slot, stream.name, {}, {}});
}

}  // namespace hostnpu::runtime
