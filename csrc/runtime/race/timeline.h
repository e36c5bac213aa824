// What the program may rely on about the order of its streams, whatever order they really ran in.
//
// Each stream numbers its tasks with ticks. A clock holds, for each stream, the last tick known to
// be over. A stream has a clock, which grows when it waits for an event, and so has the host, whose
// clock grows when it synchronises. All threads share the host's clock, because the runtime cannot
// see the locks and queues by which they order each other.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <vector>

namespace hostnpu::runtime {

using Tick = uint64_t;

// Indexed by the slots of streams. A slot passes to a new stream only once the host has waited for
// the old one, and its ticks carry on, so nothing that mentions the old stream can seem unordered.
// It is sparse, since each event and callback keeps one, and few of the streams concern any one.
class Clock {
 public:
  Tick operator[](size_t slot) const {
    const auto entry = std::ranges::lower_bound(entries_, slot, {}, &Entry::slot);
    return entry != entries_.end() && entry->slot == slot ? entry->tick : 0;
  }

  void advance(size_t slot, Tick tick) {
    auto entry = std::ranges::lower_bound(entries_, slot, {}, &Entry::slot);
    if (entry == entries_.end() || entry->slot != slot) entry = entries_.insert(entry, {slot, 0});
    entry->tick = std::max(entry->tick, tick);
  }

  void join(const Clock& other) {
    for (const Entry& entry : other.entries_) advance(entry.slot, entry.tick);
  }

 private:
  struct Entry {
    size_t slot;
    Tick tick;
  };

  std::vector<Entry> entries_;  // By slot.
};

struct StreamName {
  int device;
  uint64_t id;  // Counts the device's streams in order of creation. The default one is 0.
};

inline std::ostream& operator<<(std::ostream& text, const StreamName& name) {
  if (name.id == 0) return text << "the default stream of device " << name.device;
  return text << "stream " << name.id << " of device " << name.device;
}

struct Timeline {
  StreamName name{};
  size_t slot = 0;
  Tick now = 0;  // Of the last task submitted.
  Clock waited;

  // All that is over once the tasks submitted so far are. The host's clock need not be part of it:
  // whoever waits for this will consult a later one.
  Clock snapshot() const {
    Clock clock = waited;
    clock.advance(slot, now);
    return clock;
  }
};

extern Clock& host_clock;

}  // namespace hostnpu::runtime
