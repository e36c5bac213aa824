#include "runtime/setting_values.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/limits.h"

namespace hostnpu::runtime {
namespace {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

// Removes a leading number from `text`. The locale has no say in it.
template <class Number>
std::optional<Number> take_number(std::string_view& text) {
  Number value{};
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(rest - text.data());
  return value;
}

std::optional<double> unit_bytes(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmgt").find(unit.front());
  unit.remove_prefix(1);
  const bool well_ended = unit.empty() || unit == "b" || unit == "i" || unit == "ib";
  if (power == std::string_view::npos || !well_ended) return std::nullopt;
  return std::pow(kKiB, power + 1);
}

}  // namespace

std::string_view clean_value(std::string_view text) {
  text = trim(text);
  const bool quoted = text.size() >= 2 && text.front() == text.back() &&
                      (text.front() == '"' || text.front() == '\'');
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::optional<int> parse_device_count(std::string_view text) {
  const auto count = take_number<int>(text);
  return text.empty() && count >= 1 && count <= kMaxDevices ? count : std::nullopt;
}

std::optional<uint64_t> parse_size(std::string_view text) {
  const auto number = take_number<double>(text);
  const auto unit = unit_bytes(lower_case(trim(text)));
  if (!number || !unit) return std::nullopt;
  const double bytes = *number * *unit;
  const double least = text.empty() ? kMiB : 1;
  if (bytes >= least && bytes <= kMaxMemoryBytes) return static_cast<uint64_t>(bytes);
  return std::nullopt;
}

std::optional<std::vector<Excuse>> parse_excuses(std::string_view text) {
  std::vector<Excuse> excuses;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(",\n"), text.size());
    const std::string_view entry = clean_value(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (entry.empty()) continue;
    const size_t colon = entry.find(':');
    const auto* const kind =
        std::ranges::find(kFindingKinds, lower_case(clean_value(entry.substr(0, colon))));
    const std::string_view part = colon == entry.npos ? "" : clean_value(entry.substr(colon + 1));
    if (kind == kFindingKinds.end() || (colon != entry.npos && part.empty())) return std::nullopt;
    excuses.push_back({static_cast<FindingKind>(kind - kFindingKinds.begin()), std::string(part)});
  }
  return excuses;
}

std::vector<int> visible_devices(std::string_view list, int installed) {
  std::vector<int> ids;
  for (auto id = take_number<int>(list); id && *id >= 0 && *id < installed;
       id = take_number<int>(list)) {
    if (!ids.empty() && *id <= ids.back()) return {};
    ids.push_back(*id);
    if (!list.starts_with(',')) break;
    list.remove_prefix(1);
  }
  return ids;
}

}  // namespace hostnpu::runtime
