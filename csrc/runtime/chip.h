// The chips that can be simulated, as data.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/dtype.h"

namespace hostnpu::runtime {

enum class Family : uint8_t { Ascend910, Ascend310P, Ascend310B, A2, A3, Ascend950 };

struct Resources {
  uint64_t memory;  // Bytes per device.
  int cube_cores;
  int vector_cores;
  int ai_cpus;

  bool operator==(const Resources&) const = default;
};

struct FamilyInfo {
  Family family;
  std::string_view name;  // "910", "310P", "310B", "A2", "A3" or "950".
  DTypeSet dtypes;        // All that it can compute in. An operator may accept fewer.
  std::string_view default_soc;
  Resources resources;  // Those of the default soc.
  int max_events;       // Per device.
  bool can_saturate;    // The two float overflow modes.
  bool can_overflow;
};

struct Chip {
  std::string soc;  // "Ascend910B3"
  const FamilyInfo* family;
  int soc_version;  // torch_npu's number: 223.
  Resources resources;

  bool operator==(const Chip&) const = default;
};

// No source gives the size of any chip's L2 cache, and clients divide by it.
inline constexpr int64_t kAssumedL2Bytes = int64_t{64} << 20;

// In the order of the enum.
std::span<const FamilyInfo> families();

// The chip of a soc string or of a family's name, in any letter case.
std::optional<Chip> find_chip(std::string_view name);

// What `find_chip` accepts, for messages.
std::string chip_names();

}  // namespace hostnpu::runtime
