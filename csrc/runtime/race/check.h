// One call's passage through the race checker.
#pragma once

#include <optional>
#include <string>

#include "runtime/allocation.h"
#include "runtime/lock.h"
#include "runtime/operand.h"
#include "runtime/race/history.h"

namespace hostnpu::runtime {

// False under HOSTNPU_CHECK=0.
bool checks_races();

// The caller's source line, if anything will use it. Called without the lock.
const SourceLine* source_of_call();

// The finding waits until the lock can be released.
class RaceCheck {
 public:
  explicit RaceCheck(const Actor& actor);
  explicit RaceCheck(Race found) : actor_{}, enabled_(true), race_(std::move(found)) {}

  void check(const AllocationRef& allocation, const Operand& operand) {
    if (enabled_ && allocation && !race_) race_ = allocation->history.find_race(actor_, operand);
  }

  // In strict mode, reports the race and throws it, so that the call does nothing.
  void refuse_if_strict(Lock& lock) {
    if (race_) refuse(lock);
  }

  void record(const AllocationRef& allocation, const Operand& operand) const {
    if (enabled_ && allocation && actor_.stream != nullptr) {
      allocation->history.record(actor_, operand);
    }
  }

  void report(Lock& lock);

  // Nothing unless a race was found, is not excused, and the mode is strict.
  std::optional<std::string> strict_error() const;

  bool enabled() const { return enabled_; }
  bool found() const { return race_.has_value(); }

 private:
  void refuse(Lock& lock);

  Actor actor_;
  bool enabled_;
  std::optional<Race> race_;
};

}  // namespace hostnpu::runtime
