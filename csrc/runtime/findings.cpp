#include "runtime/findings.h"

#include <map>
#include <tuple>

#include "base/text.h"
#include "runtime/limits.h"
#include "runtime/lock.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {
namespace {

template <class Text>
using Key = std::tuple<uintptr_t, FindingKind, Text>;

// Compares views, so that finding a repeat copies no text.
struct KeyOrder : std::less<Key<std::string_view>> {
  using is_transparent = void;
};

auto& findings = *new Findings;
auto& positions = *new std::map<Key<std::string>, size_t, KeyOrder>;

enum class Outcome : uint8_t { New, Repeat, FirstDropped };

Outcome store(FindingKind kind, std::string_view message, const SourceLine* source) {
  const Lock lock = lock_runtime();
  const Key<std::string_view> key{reinterpret_cast<uintptr_t>(source), kind, message};
  if (const auto known = positions.find(key); known != positions.end()) {
    ++findings.kept[known->second].count;
    return Outcome::Repeat;
  }
  if (findings.kept.size() == kMaxFindings) {
    return ++findings.dropped == 1 ? Outcome::FirstDropped : Outcome::Repeat;
  }
  findings.kept.push_back({kind, std::string(message), source, 1});
  positions.emplace(key, findings.kept.size() - 1);
  return Outcome::New;
}

void warn(std::string_view kind, std::string_view message, const SourceLine* source) {
  client().warn(concat("hostnpu: ", kind, " finding: ", message).c_str(), source);
}

}  // namespace

bool findings_enabled() { return settings().check; }

bool report_finding(FindingKind kind, std::string_view message) {
  return findings_enabled() && report_finding(kind, message, client().source_line());
}

bool report_finding(FindingKind kind, std::string_view message, const SourceLine* source) {
  if (!findings_enabled()) return false;
  message = message.substr(0, kMaxMessageBytes);
  const Outcome outcome = store(kind, message, source);
  if (outcome == Outcome::FirstDropped) {
    client().warn(
        concat("hostnpu: only ", kMaxFindings, " findings are kept; later ones are dropped.")
            .c_str(),
        source);
  }
  if (outcome != Outcome::New) return false;
  if (kind == FindingKind::Chip) warn("chip", message, source);
  if (kind == FindingKind::Race && !settings().strict) warn("race", message, source);
  return true;
}

Findings copy_findings() {
  const Lock lock = lock_runtime();
  return findings;
}

void clear_findings() {
  const Lock lock = lock_runtime();
  findings = {};
  positions.clear();
}

}  // namespace hostnpu::runtime
