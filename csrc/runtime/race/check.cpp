#include "runtime/race/check.h"

#include "base/error.h"
#include "runtime/findings.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {

bool checks_races() {
  const Settings* const fixed = fixed_settings();
  return fixed != nullptr && fixed->check;
}

const SourceLine* source_of_call() { return checks_races() ? client().source_line() : nullptr; }

RaceCheck::RaceCheck(const Actor& actor) : actor_(actor), enabled_(checks_races()) {}

void RaceCheck::report(Lock& lock) {
  if (!race_) return;
  const Unlocked unlocked(lock);
  report_finding(FindingKind::Race, race_->message, race_->source);
}

std::optional<std::string> RaceCheck::strict_error() const {
  const Settings* const fixed = fixed_settings();
  if (!race_ || fixed == nullptr || !fixed->strict ||
      is_excused(FindingKind::Race, race_->message, race_->source)) {
    return std::nullopt;
  }
  return concat("race: ", race_->message);
}

void RaceCheck::refuse(Lock& lock) {
  const std::optional<std::string> error = strict_error();
  if (!error) return;
  report(lock);
  fail(Status::Race, *error);
}

}  // namespace hostnpu::runtime
