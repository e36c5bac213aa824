// The accesses to one allocation that a later one could still race with.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/client.h"
#include "runtime/operand.h"
#include "runtime/race/access_index.h"
#include "runtime/race/footprint.h"
#include "runtime/race/timeline.h"

namespace hostnpu::runtime {

// A call that touches memory.
struct Actor {
  std::string_view name;  // Static storage.
  const SourceLine* source;
  const Timeline* stream;  // Null for the host.
  Tick tick = 0;           // Its place on the stream, or 0 if it is the next task.
};

struct Race {
  std::string message;
  const SourceLine* source;
};

// "aclnnMul on stream 1 of device 0 (train.py:12)". The stream is null for the host.
std::string describe_call(std::string_view name, const StreamName* stream,
                          const SourceLine* source);

struct PastAccess {
  // Made in place: copying a footprint that was just written stalls the processor.
  PastAccess(const Operand& operand, const Actor& actor)
      : footprint(Footprint::of(operand)),
        tick(actor.tick != 0 ? actor.tick : actor.stream->now + 1),
        name(actor.name),
        source(actor.source) {}

  Footprint footprint;
  Tick tick;
  std::string_view name;
  const SourceLine* source;
  bool freed = false;  // A caching allocator has taken the memory back since.
};

// One stream's reads or writes, oldest first. Adding only appends, so a program with one stream
// never searches. A full log sheds what cannot matter any more before it grows.
class AccessLog {
 public:
  AccessLog() = default;
  AccessLog(AccessLog&&) = default;
  AccessLog& operator=(AccessLog&&) = delete;
  ~AccessLog();

  // Every access up to `settled` is ordered before anything that can still happen.
  void add(const Operand& operand, const Actor& actor, Tick settled);

  // The newest access after `ordered` that shares a byte with `footprint`.
  const PastAccess* find_overlap(const Footprint& footprint, Tick ordered) const;

  void forget(const Footprint& range, Tick up_to);
  void mark_freed(const Footprint& range, Tick ordered);

  Tick last_tick() const { return accesses_.empty() ? 0 : accesses_.back().tick; }

 private:
  void make_room(Tick settled);
  void drop_index();
  const PastAccess* find_by_index(const Footprint& footprint, Tick ordered) const;

  std::vector<PastAccess> accesses_;
  // Built once searches have cost more than it does, and dropped whenever an access is removed.
  mutable std::unique_ptr<AccessIndex> index_;
  mutable size_t searched_ = 0;
};

class History {
 public:
  // Describes the race that this access would be, if any.
  std::optional<Race> find_race(const Actor& actor, const Operand& operand) const;

  // Only for an actor on a stream: what the host does is over before anything later starts.
  void record(const Actor& actor, const Operand& operand);

  // Drops the accesses that reach into a range and that `clock` covers.
  void forget(const Footprint& range, const Clock& clock);

  // For a range that `owner` is free to use again.
  void mark_freed(const Footprint& range, const Timeline& owner);

 private:
  struct Visitor {
    size_t slot;
    StreamName name;
    AccessLog reads;
    AccessLog writes;

    Tick last_tick() const { return std::max(reads.last_tick(), writes.last_tick()); }
  };

  Visitor& visitor_for(const Timeline& stream);

  std::vector<Visitor> visitors_;
};

}  // namespace hostnpu::runtime
