// Parsers for the values of settings. Each takes what `clean_value` returns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/finding_kind.h"

namespace hostnpu::runtime {

// Without surrounding white space, nor the quotes that an env file leaves in.
std::string_view clean_value(std::string_view text);

std::string lower_case(std::string_view text);

// 1, true, yes or on; 0, false, no or off.
std::optional<bool> parse_switch(std::string_view text);

// From 1 to kMaxDevices.
std::optional<int> parse_device_count(std::string_view text);

// "128MiB", "16G" or "1.5 gb", in powers of 1024, from one byte to kMaxMemoryBytes. A number
// without a unit counts bytes, and is refused below 1 MiB, where a unit was surely meant.
std::optional<uint64_t> parse_size(std::string_view text);

// "race:runner.py, fallback". An entry with no text covers its whole kind.
std::optional<std::vector<Excuse>> parse_excuses(std::string_view text);

// Which of `installed` devices a value of ASCEND_RT_VISIBLE_DEVICES selects. The rules are the
// vendor's, so that a list which hides devices on a card hides them here.
std::vector<int> visible_devices(std::string_view list, int installed);

}  // namespace hostnpu::runtime
