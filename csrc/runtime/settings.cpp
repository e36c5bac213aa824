#include "runtime/settings.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <list>
#include <numeric>

#include "base/error.h"
#include "kernels/isa.h"
#include "runtime/host_memory.h"
#include "runtime/limits.h"
#include "runtime/lock.h"
#include "runtime/setting_values.h"

namespace hostnpu::runtime {
namespace {

constexpr int kDefaultDevices = 2;
constexpr size_t kMaxQuotedValue = 80;
// What npu-smi shows as used on an idle A2 card. Assumed for the other chips.
constexpr uint64_t kSystemBytes = 3 * kGiB;

std::atomic<const Settings*> fixed = nullptr;
// Each distinct reading of the environment, kept because the C API hands out its strings.
auto& readings = *new std::list<Settings>;
// A process can hold only one ISA, so this outlives `release_settings`.
auto& loaded_isa = *new std::string;

// The parsed value of a variable, or `fallback` if it is unset or empty.
template <class T, class Parse>
T read(const char* variable, T fallback, Parse parse, std::string_view accepted) {
  const char* const raw = std::getenv(variable);
  const std::string_view text = clean_value(raw != nullptr ? raw : "");
  if (text.empty()) return fallback;
  if (const auto value = parse(text)) return *value;
  fail(Status::InvalidParam, variable, "='", text.substr(0, kMaxQuotedValue),
       "' is not valid. It accepts ", accepted, '.');
}

bool read_switch(const char* variable, bool fallback) {
  return read(variable, fallback, parse_switch, "0 or 1");
}

std::optional<bool> parse_numerics(std::string_view text) {
  const std::string name = lower_case(text);
  return name == "card" || name == "exact" ? std::optional(name == "card") : std::nullopt;
}

void read_devices(Settings& into) {
  const int installed = read("HOSTNPU_DEVICES", kDefaultDevices, parse_device_count,
                             concat("a whole number from 1 to ", kMaxDevices));
  into.physical_ids.resize(installed);
  std::iota(into.physical_ids.begin(), into.physical_ids.end(), 0);
  into.device_count_reason = concat("HOSTNPU_DEVICES=", installed);
  if (const char* const raw = std::getenv("ASCEND_RT_VISIBLE_DEVICES")) {
    const std::string_view list = clean_value(raw);
    into.physical_ids = visible_devices(list, installed);
    into.device_count_reason +=
        concat(" and ASCEND_RT_VISIBLE_DEVICES='", list.substr(0, kMaxQuotedValue),
               "', which must be ascending ids separated by commas alone");
  }
  into.device_count = static_cast<int>(into.physical_ids.size());
}

void read_isa(Settings& into) {
  const auto isas = kernels::available_isas();
  const auto find_isa = [&](std::string_view text) -> std::optional<std::string_view> {
    const auto found = std::ranges::find(isas, lower_case(text));
    return found != isas.end() ? std::optional(*found) : std::nullopt;
  };
  into.available_isas = join(isas, ",");
  into.isa = read("HOSTNPU_ISA", isas.back(), find_isa,
                  concat("the ISAs that this CPU can run: ", join(isas)));
  if (!loaded_isa.empty()) into.isa = loaded_isa;
}

const Settings& read_environment(const Lock& /*lock*/) {
  if (const Settings* const chosen = fixed.load()) return *chosen;
  static const uint64_t host_bytes = host_memory_bytes();
  Settings found{};
  found.chip =
      read("HOSTNPU_CHIP", find_chip(kDefaultSoc).value_or(Chip{}), find_chip, chip_names());
  read_devices(found);
  found.dry = read_switch("HOSTNPU_DRY", false);
  const uint64_t card_bytes = found.chip.resources.memory;
  found.capacity =
      read("HOSTNPU_MEMORY",
           found.dry ? card_bytes - kSystemBytes : std::min(card_bytes, host_bytes), parse_size,
           concat("a size with a unit, such as 128MiB, 16G or 1.5 gb, up to ",
                  kMaxMemoryBytes / kTiB, " TiB"));
  read_isa(found);
  found.strict = read_switch("HOSTNPU_STRICT", false);
  found.check = read_switch("HOSTNPU_CHECK", true);
  found.card_numerics = read("HOSTNPU_NUMERICS", false, parse_numerics, "exact or card");
  found.excuses = read("HOSTNPU_EXCUSE", std::vector<Excuse>(), parse_excuses,
                       concat("entries such as race:runner.py, separated by commas. The kinds are ",
                              join(kFindingKinds)));
  const auto known = std::ranges::find(readings, found);
  return known != readings.end() ? *known : readings.emplace_back(std::move(found));
}

}  // namespace

const Settings& settings() {
  if (const Settings* const chosen = fixed.load(std::memory_order_acquire)) return *chosen;
  return read_environment(lock_runtime());
}

void check_device(int64_t device) {
  const Settings& chosen = settings();
  if (device >= 0 && device < chosen.device_count) return;
  fail(Status::InvalidDevice, "there is no device ", device, ": the number of devices is ",
       chosen.device_count, ", from ", chosen.device_count_reason);
}

const Settings& fix_settings() {
  if (const Settings* const chosen = fixed.load(std::memory_order_acquire)) return *chosen;
  const Lock lock = lock_runtime();
  const Settings& chosen = read_environment(lock);
  if (loaded_isa.empty()) {
    kernels::load_isa(chosen.isa);
    loaded_isa = chosen.isa;
  }
  fixed = &chosen;
  return chosen;
}

const Settings* fixed_settings() { return fixed.load(std::memory_order_acquire); }

void release_settings() { fixed = nullptr; }

}  // namespace hostnpu::runtime
