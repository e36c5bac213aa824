#include "torch/device/options.h"

#include "hostnpu/dry.h"
#include "torch/client/status.h"
#include "torch/device/allocator_options.h"
#include "torch/device/chip.h"

#include <c10/util/Exception.h>
#include <c10/util/StringUtil.h>
#include <c10/util/env.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace hostnpu::backend {
namespace {

Options loaded;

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

void read_allocator_settings() {
  constexpr const char* kOwn = "PYTORCH_NPU_ALLOC_CONF";
  constexpr const char* kGeneric = "PYTORCH_ALLOC_CONF";
  const auto own = read_variable(kOwn);
  const auto generic = read_variable(kGeneric);
  TORCH_CHECK(!own || !generic, "Both ", kOwn, " and ", kGeneric, " are set; set only one.");

  set_allocator_options(own ? kOwn : kGeneric, own.value_or(generic.value_or("")));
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
  read_allocator_settings();
  result.blocking_wait = read_level("TORCH_HCCL_BLOCKING_WAIT", 0) == 1;
  result.forces_saturation = forces_saturation(chip);
  check(hostnpuIsDryRun(&result.dry), "hostnpuIsDryRun");
  loaded = result;
}

const Options& options() { return loaded; }

}  // namespace hostnpu::backend
