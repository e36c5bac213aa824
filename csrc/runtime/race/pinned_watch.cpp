#include "runtime/race/pinned_watch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "base/error.h"
#include "runtime/findings.h"
#include "runtime/host_memory.h"
#include "runtime/limits.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {
namespace {

struct Pages {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool empty() const { return begin >= end; }
  bool advise(int advice) const {
    return madvise(std::bit_cast<void*>(begin), end - begin, advice) == 0;
  }
};

struct Watch {
  PinnedTransfer transfer;
  size_t digest;
  Pages unmapped;
};

auto& watches = *new std::vector<Watch>;  // Oldest first.
auto& touched = *new std::vector<PinnedTransfer>;
auto& pending_race = *new std::string;
bool pending_race_was_expected = false;
auto& unraised_race = *new std::string;
std::atomic<bool> anything_pending = false;

void note_pending() { anything_pending = !touched.empty() || !pending_race.empty(); }

// The pages that hold nothing but bytes of a download.
Pages own_pages(const PinnedTransfer& transfer) {
  const PinnedRows& rows = transfer.rows;
  // Memory that a forked child inherited has one private view, whose pages cannot be dropped.
  if (!transfer.download || rows.height > 1 || rows.host == rows.address) return {};
  const auto end = reinterpret_cast<uintptr_t>(rows.end());
  return {round_up(reinterpret_cast<uintptr_t>(rows.address), page_bytes()),
          rows.ends_buffer ? round_up(end, page_bytes()) : round_down(end, page_bytes())};
}

bool any_mapped(const Pages& pages) {
  const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (pagemap < 0) return false;
  std::vector<uint64_t> entries((pages.end - pages.begin) / page_bytes());
  const auto offset = static_cast<off_t>(pages.begin / page_bytes() * sizeof(uint64_t));
  const bool read = pread(pagemap, entries.data(), entries.size() * sizeof(uint64_t), offset) > 0;
  close(pagemap);
  return read && std::ranges::any_of(entries, [](uint64_t entry) { return entry >> 63 != 0; });
}

bool was_touched(const Watch& watch) {
  return (!watch.unmapped.empty() && any_mapped(watch.unmapped)) ||
         watch.digest != take_digest(watch.transfer);
}

void end_watch(const Watch& watch, bool was_touched) {
  if (!watch.unmapped.empty()) watch.unmapped.advise(MADV_NORMAL);
  if (!was_touched || touched.size() == kMaxWatchedTransfers) return;
  touched.push_back(watch.transfer);
  note_pending();
}

template <class Predicate>
void end_watches_if(Predicate ends) {
  std::erase_if(watches, [&](const Watch& watch) {
    if (!ends(watch.transfer)) return false;
    end_watch(watch, was_touched(watch));
    return true;
  });
}

std::string describe_touch(const PinnedTransfer& transfer, const SourceLine* noticed) {
  return concat("The host",
                noticed != nullptr ? concat(" (by ", client().describe(noticed), ')') : "",
                transfer.download ? " read or wrote" : " wrote", " pinned memory that ",
                describe_call(transfer.name, &transfer.stream, transfer.source), " may still be ",
                transfer.download ? "writing" : "reading", ". Wait for ", transfer.stream,
                " first: ", client().await_stream, '.');
}

}  // namespace

size_t take_digest(const PinnedTransfer& transfer) {
  const PinnedRows& rows = transfer.rows;
  size_t digest = 0;
  const auto add = [&](size_t offset, size_t bytes) {
    const std::string_view text(reinterpret_cast<const char*>(rows.host) + offset, bytes);
    digest = std::rotl(digest, 1) + std::hash<std::string_view>{}(text);
  };
  if (const Pages pages = own_pages(transfer); pages.empty()) {
    for (size_t row = 0; row < rows.height; ++row) add(row * rows.pitch, rows.width);
  } else {
    const auto first = reinterpret_cast<uintptr_t>(rows.address);
    const size_t tail = std::min(pages.end - first, rows.width);
    add(0, pages.begin - first);
    add(tail, rows.width - tail);
  }
  return digest;
}

void watch(const Lock& /*lock*/, const PinnedTransfer& transfer, size_t digest) {
  // A buffer that is uploaded again and again needs one watch, and a rewrite is reported now.
  end_watches_if([&](const PinnedTransfer& older) {
    return !older.download && older.slot == transfer.slot &&
           older.rows.address == transfer.rows.address && older.rows.end() == transfer.rows.end() &&
           older.rows.height == 1 && transfer.rows.height == 1;
  });
  if (watches.size() == kMaxWatchedTransfers) {
    end_watch(watches.front(), was_touched(watches.front()));
    watches.erase(watches.begin());
  }
  // A read fault maps the neighbouring pages too, but not those of another mapping. Different
  // advice makes these pages a mapping of their own.
  Pages pages = own_pages(transfer);
  if (!pages.empty() && !(pages.advise(MADV_RANDOM) && pages.advise(MADV_DONTNEED))) pages = {};
  watches.push_back({transfer, digest, pages});
}

void end_awaited_watches(const Lock& /*lock*/) {
  end_watches_if(
      [](const PinnedTransfer& transfer) { return transfer.tick <= host_clock[transfer.slot]; });
}

void end_watches_within(const Lock& /*lock*/, const void* begin, const void* end) {
  end_watches_if([&](const PinnedTransfer& transfer) {
    return std::less{}(static_cast<const void*>(transfer.rows.address), end) &&
           std::less{}(begin, static_cast<const void*>(transfer.rows.end()));
  });
}

void end_watches_before(const Lock& /*lock*/, const Footprint& range, const Clock& clock) {
  end_watches_if([&](const PinnedTransfer& transfer) {
    const auto begin = reinterpret_cast<uintptr_t>(transfer.rows.address);
    return begin >= range.begin && begin < range.end && transfer.tick <= clock[transfer.slot];
  });
}

void end_touched_watches(const Lock& /*lock*/) {
  std::erase_if(watches, [](const Watch& watch) {
    if (!was_touched(watch)) return false;
    end_watch(watch, true);
    return true;
  });
}

void report_touches(Lock& lock) {
  if (touched.empty()) return;
  const std::vector<PinnedTransfer> transfers = std::exchange(touched, {});
  std::string error;
  {
    const Unlocked unlocked(lock);
    const SourceLine* const noticed = client().source_line();
    for (const PinnedTransfer& transfer : transfers) {
      const std::string message = describe_touch(transfer, noticed);
      report_finding(FindingKind::Race, message, transfer.source);
      const bool is_error =
          settings().strict && !is_excused(FindingKind::Race, message, transfer.source);
      if (error.empty() && is_error) error = message;
    }
  }
  if (pending_race.empty()) {
    pending_race = error;
    pending_race_was_expected = is_expected(FindingKind::Race);
  }
  note_pending();
}

bool touches_are_pending() { return anything_pending.load(std::memory_order_relaxed); }

void throw_pending_race(const Lock& /*lock*/) {
  if (pending_race.empty()) return;
  const std::string message = std::exchange(pending_race, {});
  note_pending();
  fail(Status::Race, "race: ", message);
}

void set_pending_race_aside(const Lock& /*lock*/) {
  if (unraised_race.empty() && !pending_race_was_expected) unraised_race = pending_race;
  pending_race.clear();
  note_pending();
}

void drop_expected_race(const Lock& lock) {
  if (pending_race_was_expected) set_pending_race_aside(lock);
}

void throw_unraised_race(const Lock& lock) {
  set_pending_race_aside(lock);
  if (!unraised_race.empty()) fail(Status::Race, "race: ", std::exchange(unraised_race, {}));
}

void forget_watches(const Lock& lock) {
  for (const Watch& watch : watches) end_watch(watch, false);
  watches.clear();
  touched.clear();
  set_pending_race_aside(lock);
}

void forget_unraised_race(const Lock& /*lock*/) { unraised_race.clear(); }

}  // namespace hostnpu::runtime
