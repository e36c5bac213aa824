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
  std::string_view name;  // The short one, as in "A2".
  DTypeSet dtypes;        // All that it can compute in. An operator may accept fewer.
  std::string_view default_soc;
  Resources resources;        // Those of the default soc.
  int max_events;             // Per device.
  bool can_saturate = false;  // The two float overflow modes.
  bool can_overflow = false;
  bool has_hf32 = false;
  bool captures_graphs = false;

  // What Cast does exactly only within a range: see ops/conversions.cpp.
  bool limits_narrowing_casts = false;
  bool casts_through_int32 = false;

  // The rest is what torch_npu does on this family. hostnpu/chips.h explains each.
  size_t allocation_padding;
  DTypeSet reduction_dtypes;
  bool claims_bfloat16 = false;
  bool converts_low_precision_on_host = false;
  bool guards_saturation = false;
  bool in_api_tables = false;
  bool aclnn_only = false;
  bool multiplies_in_float16 = false;
  DTypeSet without_product{};
  DTypeSet without_extremes{};
};

// Bit n stands for the family numbered n.
struct FamilySet {
  uint32_t mask = 0;

  constexpr bool contains(const FamilyInfo& chips) const {
    return (mask >> static_cast<int>(chips.family) & 1) != 0;
  }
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

inline constexpr std::string_view kDefaultSoc = "Ascend910B3";

// In the order of the enum.
std::span<const FamilyInfo> families();

// Null unless `name` stands for a whole family: "310P", or "Ascend310P" since no soc is called so.
const FamilyInfo* find_family(std::string_view name);

// The chip of a soc string or of a family's name, in any letter case.
std::optional<Chip> find_chip(std::string_view name);

// What `find_chip` accepts, for messages.
std::string chip_names();

}  // namespace hostnpu::runtime
