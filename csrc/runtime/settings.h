// What the environment variables ask for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/chip.h"
#include "runtime/finding_kind.h"

namespace hostnpu::runtime {

struct Settings {
  Chip chip;
  int device_count;                 // Visible devices.
  std::string device_count_reason;  // The variables behind that number, for messages.
  std::vector<int> physical_ids;    // Of the visible devices.
  uint64_t capacity;                // Bytes per device.
  std::string isa;
  std::string available_isas;  // Separated by commas, best last.
  bool strict;
  bool check;
  bool card_numerics;
  bool dry;
  std::vector<Excuse> excuses;

  bool operator==(const Settings&) const = default;
};

// Follows the environment until `fix_settings`, and is cheap from then on. Throws on a bad value,
// and remembers nothing of it. The result lives as long as the process.
const Settings& settings();

inline const Chip& current_chip() { return settings().chip; }

// Throws unless `device` is visible.
void check_device(int64_t device);

// Makes the present settings final, and loads their ISA. The first use of a device does
// it.
const Settings& fix_settings();

// Null until then. Unlike the functions above, this may be called with the runtime's lock held.
const Settings* fixed_settings();

// Lets the next use of a device read the environment again.
void release_settings();

}  // namespace hostnpu::runtime
