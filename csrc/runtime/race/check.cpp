#include "runtime/race/check.h"

#include "base/error.h"
#include "runtime/findings.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {
namespace {

bool checking() {
  const Settings* const fixed = fixed_settings();
  return fixed != nullptr && fixed->check;
}

}  // namespace

const SourceLine* source_of_call() { return checking() ? client().source_line() : nullptr; }

RaceCheck::RaceCheck(const Actor& actor) : actor_(actor), enabled_(checking()) {}

void RaceCheck::report(Lock& lock) {
  if (!race_) return;
  const Unlocked unlocked(lock);
  report_finding(FindingKind::Race, *race_, actor_.source);
}

void RaceCheck::refuse(Lock& lock) {
  const Settings* const fixed = fixed_settings();
  if (!race_ || fixed == nullptr || !fixed->strict) return;
  const std::string message = *race_;
  report(lock);
  fail(Status::Race, "race: ", message);
}

}  // namespace hostnpu::runtime
