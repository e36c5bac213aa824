#include "torch/device/options.h"

#include "torch/device/chip.h"

#include <c10/util/Exception.h>
#include <c10/util/StringUtil.h>
#include <c10/util/env.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace hostnpu::backend {
namespace {

using namespace std::string_view_literals;

Options loaded;

// They tune a card's allocator in ways that change no value, so they are accepted and ignored.
constexpr std::array kIgnoredAllocatorKeys = {
    "base_addr_aligned_kb"sv,
    "expandable_segments"sv,
    "garbage_collection_threshold"sv,
    "large_segment_size_mb"sv,
    "max_non_split_rounding_mb"sv,
    "multi_stream_lazy_reclaim"sv,
    "page_size"sv,
    "pin_memory_expandable_segments"sv,
    "pinned_max_cached_size_mb"sv,
    "pinned_max_round_threshold_mb"sv,
    "pinned_mem_register"sv,
    "pinned_reserve_segment_size_mb"sv,
    "pinned_use_background_threads"sv,
    "release_lock_on_npumalloc"sv,
    "roundup_power2_divisions"sv,
    "segment_size_mb"sv,
    "throw_on_npumalloc_oom"sv,
};

// Without white space. A variable with nothing else counts as unset.
std::optional<std::string> read_variable(const char* name) {
  std::string text = c10::utils::get_env(name).value_or("");
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  if (text.empty()) return std::nullopt;
  return text;
}

std::optional<uint32_t> parse_number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

uint32_t read_level(const char* name, uint32_t unset, uint32_t highest = 1) {
  const auto text = read_variable(name);
  if (!text) return unset;
  const auto level = parse_number(*text);
  TORCH_CHECK(level && *level <= highest, name, " is \"", *text, "\"; it accepts ",
              highest == 1 ? "0 or 1." : "0, 1 or 2.");
  return *level;
}

void read_allocator_entry(const char* variable, std::string_view entry, Options& result) {
  const size_t colon = entry.find(':');
  TORCH_CHECK(colon != std::string_view::npos && colon + 1 < entry.size(), variable, " has \"",
              entry, "\"; it accepts key:value pairs separated by commas.");
  const std::string_view key = entry.substr(0, colon);
  const std::string_view value = entry.substr(colon + 1);
  if (key == "max_split_size_mb") {
    const auto mebibytes = parse_number(value);
    TORCH_CHECK(mebibytes && *mebibytes >= 20, variable, " has \"", entry,
                "\"; max_split_size_mb accepts a whole number from 20 up.");
    result.max_split_size = size_t{*mebibytes} << 20;
    return;
  }
  if (key == "per_process_memory_fraction") {
    double& fraction = result.memory_fraction;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), fraction);
    TORCH_CHECK(error == std::errc() && end == value.data() + value.size() && fraction >= 0 &&
                    fraction <= 1,
                variable, " has \"", entry,
                "\"; per_process_memory_fraction accepts a number from 0 to 1.");
    return;
  }
  TORCH_CHECK(std::ranges::find(kIgnoredAllocatorKeys, key) != kIgnoredAllocatorKeys.end(),
              variable, " has the unknown key \"", key, "\"; it accepts max_split_size_mb, ",
              "per_process_memory_fraction, ", c10::Join(", ", kIgnoredAllocatorKeys), ".");
  TORCH_CHECK(key != "expandable_segments" || value == "True" || value == "False", variable,
              " has \"", entry, "\"; expandable_segments accepts True or False.");
}

void read_allocator_settings(Options& result) {
  constexpr const char* kOwn = "PYTORCH_NPU_ALLOC_CONF";
  constexpr const char* kGeneric = "PYTORCH_ALLOC_CONF";
  const auto own = read_variable(kOwn);
  const auto generic = read_variable(kGeneric);
  TORCH_CHECK(!own || !generic, "Both ", kOwn, " and ", kGeneric, " are set; set only one.");

  std::string entry;
  bool in_list = false;  // A value may be a list in brackets, with commas of its own.
  const std::string text = ',' + own.value_or(generic.value_or("")) + ',';
  for (const char c : text) {
    if (c == '[' || c == ']') in_list = c == '[';
    if (c != ',' || in_list) {
      entry += c;
    } else if (!entry.empty()) {
      read_allocator_entry(own ? kOwn : kGeneric, std::exchange(entry, {}), result);
    }
  }
  TORCH_CHECK(!in_list, own ? kOwn : kGeneric, " has a \"[\" without its \"]\".");
  for (const char* key : {"max_split_size_mb", "garbage_collection_threshold"}) {
    TORCH_CHECK(text.find(",expandable_segments:True,") == text.npos ||
                    text.find(c10::str(',', key, ':')) == text.npos,
                own ? kOwn : kGeneric, " has expandable_segments:True and ", key,
                "; a card accepts only one of the two.");
  }
}

// Only A2 and A3 have a choice. The older chips always saturate, and the 950 never does.
bool forces_saturation(const hostnpuInfo& chip) {
  const bool disabled = read_level("INF_NAN_MODE_ENABLE", 1) == 0;
  if (!read_traits().guardsSaturation) return false;
  if (read_level("INF_NAN_MODE_FORCE_DISABLE", 0) == 1) return true;
  TORCH_CHECK(!disabled, "INF_NAN_MODE_ENABLE is 0; on ", chip.soc,
              " it accepts only 1, unless INF_NAN_MODE_FORCE_DISABLE=1.");
  return false;
}

}  // namespace

void load_options(const hostnpuInfo& chip) {
  Options result;
  result.launch_blocking = read_level("ASCEND_LAUNCH_BLOCKING", 0) == 1;
  result.cpu_fallback_disabled = read_level("TORCH_NPU_FALLBACK_CPU_DISABLE", 0) == 1;
  result.memory_caching = read_level("PYTORCH_NO_NPU_MEMORY_CACHING", 0) == 0;
  read_level("TASK_QUEUE_ENABLE", 1, 2);  // Only checked: we have no launch queue to tune.
  read_allocator_settings(result);
  result.blocking_wait = read_level("TORCH_HCCL_BLOCKING_WAIT", 0) == 1;
  result.forces_saturation = forces_saturation(chip);
  loaded = result;
}

const Options& options() { return loaded; }

}  // namespace hostnpu::backend
