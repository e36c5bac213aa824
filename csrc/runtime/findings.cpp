#include "runtime/findings.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <tuple>

#include "base/error.h"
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

enum class Outcome : uint8_t { New, Repeat, FirstDropped, Dropped };

struct Store {
  Findings findings;
  std::map<Key<std::string>, size_t, KeyOrder> positions;

  Outcome add(FindingKind kind, std::string_view message, const SourceLine* source, size_t limit) {
    const Key<std::string_view> key{reinterpret_cast<uintptr_t>(source), kind, message};
    if (const auto known = positions.find(key); known != positions.end()) {
      ++findings.kept[known->second].count;
      return Outcome::Repeat;
    }
    if (findings.kept.size() >= limit) {
      return ++findings.dropped == 1 ? Outcome::FirstDropped : Outcome::Dropped;
    }
    findings.kept.push_back({kind, std::string(message), source, 1});
    positions.emplace(key, findings.kept.size() - 1);
    return Outcome::New;
  }
};

auto& listed = *new Store;
auto& ledger = *new Store;
int journal = -1;
std::array<std::atomic<int>, kFindingKinds.size()> expectations{};

std::atomic<int>& expectations_of(FindingKind kind) {
  return expectations.at(static_cast<size_t>(kind));
}

void write_to_journal(const Finding& finding) {
  const char* const place = finding.source != nullptr ? client().describe(finding.source) : "";
  const std::string entry =
      concat(static_cast<int>(finding.kind), '\0', place, '\0', finding.message, '\0');
  [[maybe_unused]] const ssize_t written = write(journal, entry.data(), entry.size());
}

void add_to_ledger(FindingKind kind, std::string_view message, const SourceLine* source) {
  Outcome outcome = ledger.add(kind, message, source, kMaxFindings);
  if (outcome == Outcome::FirstDropped || outcome == Outcome::Dropped) {
    outcome = ledger.add(kind, "More of this kind came after the limit on findings.", nullptr,
                         kMaxFindings + expectations.size());
  }
  if (outcome == Outcome::New && journal >= 0) write_to_journal(ledger.findings.kept.back());
}

Outcome store(FindingKind kind, std::string_view message, const SourceLine* source, bool excused) {
  const Lock lock = lock_runtime();
  if (!excused && !is_expected(kind)) add_to_ledger(kind, message, source);
  return listed.add(kind, message, source, kMaxFindings);
}

// Whether `path` is a folder, a file or a line in `place`, which may be "a.py:1 via b.py:2".
bool has_path(std::string_view place, std::string_view path) {
  const auto is_any_of = [](char letter, std::string_view set) {
    return set.find(letter) != set.npos;
  };
  for (size_t at = place.find(path); at != place.npos; at = place.find(path, at + 1)) {
    const size_t end = at + path.size();
    if ((at == 0 || is_any_of(place[at - 1], "/ ")) &&
        (end == place.size() || path.ends_with('/') || is_any_of(place[end], "/:") ||
         place.substr(end).starts_with(" via "))) {
      return true;
    }
  }
  return false;
}

bool has_package(std::string_view place, std::string package) {
  std::ranges::replace(package, '-', '_');
  std::ranges::replace(package, '.', '/');
  return std::ranges::any_of(std::array{"site-packages/", "dist-packages/"}, [&](const char* top) {
    return has_path(place, top + package) || has_path(place, top + package + ".py");
  });
}

bool covers(std::string_view text, std::string_view message, std::string_view place) {
  const size_t equals = text.find('=');
  const std::string_view key = text.substr(0, equals + 1);
  const std::string_view value = text.substr(key.size());
  if (key == "package=") return has_package(place, std::string(value));
  if (key == "place=") return !value.empty() && has_path(place, value);
  return place.find(text) != place.npos || message.find(text) != message.npos;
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
  const bool excused = is_excused(kind, message, source);
  const Outcome outcome = store(kind, message, source, excused);
  if (outcome == Outcome::FirstDropped) {
    client().warn(
        concat("hostnpu: only ", kMaxFindings, " findings are kept; later ones are dropped.")
            .c_str(),
        source);
  }
  if (outcome != Outcome::New) return false;
  if (excused) return true;
  if (kind == FindingKind::Chip) warn("chip", message, source);
  if (kind == FindingKind::Race && !settings().strict) warn("race", message, source);
  return true;
}

bool is_excused(FindingKind kind, std::string_view message, const SourceLine* source) {
  const Settings* const fixed = fixed_settings();
  return fixed != nullptr && std::ranges::any_of(fixed->excuses, [&](const Excuse& excuse) {
           const std::string_view place = source != nullptr ? client().describe(source) : "";
           return excuse.kind == kind && covers(excuse.text, message, place);
         });
}

Findings copy_findings() {
  const Lock lock = lock_runtime();
  return listed.findings;
}

void clear_findings() {
  const Lock lock = lock_runtime();
  listed = {};
}

Findings copy_ledger() {
  const Lock lock = lock_runtime();
  return ledger.findings;
}

void start_journal(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) fail(Status::InvalidParam, "cannot write '", path, "': ", std::strerror(errno));
  const Lock lock = lock_runtime();
  if (journal >= 0) close(journal);
  journal = file;
}

void begin_expecting(FindingKind kind) { ++expectations_of(kind); }

void end_expecting(FindingKind kind) {
  const Lock lock = lock_runtime();
  if (!is_expected(kind)) fail(Status::InvalidParam, "no finding of this kind is expected");
  --expectations_of(kind);
}

bool is_expected(FindingKind kind) { return expectations_of(kind) > 0; }

}  // namespace hostnpu::runtime
