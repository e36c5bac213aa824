#include "runtime/waits.h"

#include "runtime/findings.h"
#include "runtime/lock.h"

namespace hostnpu::runtime {
namespace {

auto& waits_by_line = *new std::map<const SourceLine*, uint64_t>;

}  // namespace

void count_wait() {
  if (!findings_enabled()) return;
  const SourceLine* const source = client().source_line();
  const Lock lock = lock_runtime();
  ++waits_by_line[source];
}

std::map<const SourceLine*, uint64_t> copy_waits() {
  const Lock lock = lock_runtime();
  return waits_by_line;
}

}  // namespace hostnpu::runtime
