// What would go wrong on a card, collected by the program's source line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/client.h"
#include "runtime/finding_kind.h"

namespace hostnpu::runtime {

// False under HOSTNPU_CHECK=0. Ask before building a message.
bool findings_enabled();

// Records a finding at the caller's source line, merging it with an equal one there, and returns
// whether it was the first. A first one of kind Chip or Race is also given as a warning.
bool report_finding(FindingKind kind, std::string_view message);

// The same at a line captured earlier, which may be null. A race is no warning in strict mode,
// since it is an error there.
bool report_finding(FindingKind kind, std::string_view message, const SourceLine* source);

// By HOSTNPU_EXCUSE. Such a finding is listed, but is no warning, no error and not in the ledger.
bool is_excused(FindingKind kind, std::string_view message, const SourceLine* source);

struct Finding {
  FindingKind kind;
  std::string message;
  const SourceLine* source;  // Null if unknown.
  uint64_t count;
};

struct Findings {
  std::vector<Finding> kept;  // Oldest first.
  uint64_t dropped = 0;       // Reports that came after kMaxFindings distinct ones.
};

// What the program sees, and may clear.
Findings copy_findings();
void clear_findings();

// What gates go by: all that the program did not expect, whatever it has cleared. Past the limit,
// the reports of each kind count towards one last finding.
Findings copy_ledger();

// Appends each new finding of the ledger to a file at once, so that no way of ending loses it.
void start_journal(const char* path);

// These nest, and hold for all threads.
void begin_expecting(FindingKind kind);
void end_expecting(FindingKind kind);
bool is_expected(FindingKind kind);

}  // namespace hostnpu::runtime
