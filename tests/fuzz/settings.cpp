// Fuzzes the parsers of the settings. What one accepts must be within its limits and must not
// depend on letter case; what it refuses must give an error that names the variable.
#include <algorithm>
#include <string>

#include "hostnpu/hostnpu.h"
#include "runtime/chip.h"
#include "runtime/limits.h"
#include "runtime/setting_values.h"
#include "support/harness.h"

namespace hostnpu::test {
namespace {

using namespace runtime;

// The runtime keeps each valid reading of the environment, so only bad values are put there.
template <class Parse>
auto parse_or_refuse(const char* variable, const std::string& text, Parse parse) {
  const std::string_view clean = clean_value(text);
  auto value = parse(clean);
  expect(value.has_value() == parse(lower_case(clean)).has_value());
  if (value || clean.empty()) return value;
  reset_process();
  set_variable(variable, text.c_str());
  hostnpuInfo info{};
  refused(hostnpuGetInfo(&info), ACL_ERROR_INVALID_PARAM, variable);
  return value;
}

std::optional<std::string> numerics_name(std::string_view text) {
  const std::string name = lower_case(text);
  return name == "exact" || name == "card" ? std::optional(name) : std::nullopt;
}

void read_setting(int which, const std::string& text) {
  if (which == 0) {
    const auto chip = parse_or_refuse("HOSTNPU_CHIP", text, find_chip);
    expect(!chip || find_chip(chip->soc) == chip);
  } else if (which == 1) {
    const auto count = parse_or_refuse("HOSTNPU_DEVICES", text, parse_device_count);
    expect(!count || (*count >= 1 && *count <= kMaxDevices));
  } else if (which == 2) {
    const auto bytes = parse_or_refuse("HOSTNPU_MEMORY", text, parse_size);
    expect(!bytes || (*bytes >= 1 && *bytes <= kMaxMemoryBytes));
    expect(!bytes || parse_size(concat(*bytes, " B")) == bytes);
  } else if (which == 3) {
    for (const char* variable : {"HOSTNPU_STRICT", "HOSTNPU_CHECK", "HOSTNPU_DRY"}) {
      parse_or_refuse(variable, text, parse_switch);
    }
  } else if (which == 4) {
    parse_or_refuse("HOSTNPU_NUMERICS", text, numerics_name);
  } else if (which == 5) {
    const auto excuses = parse_or_refuse("HOSTNPU_EXCUSE", text, parse_excuses);
    for (const Excuse& excuse : excuses.value_or(std::vector<Excuse>())) {
      expect(static_cast<size_t>(excuse.kind) < kFindingKinds.size());
      expect(text.find(excuse.text) != text.npos && excuse.text.find(',') == text.npos);
    }
  } else {
    const int installed = which - 5;
    const auto visible = std::ssize(visible_devices(clean_value(text), installed));
    expect(visible >= 0 && visible <= installed && visible <= std::ranges::count(text, ',') + 1);
  }
}

}  // namespace
}  // namespace hostnpu::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  // The environment holds no null character.
  const std::string text(data + 1, std::find(data + 1, data + size, 0));
  hostnpu::test::read_setting(data[0] % 10, text);
  return 0;
}
