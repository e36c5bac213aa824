#include "runtime/chip.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/text.h"
#include "runtime/limits.h"
#include "runtime/setting_values.h"

namespace hostnpu::runtime {
namespace {

constexpr DTypeSet kEveryChip = dtypes::kBase | dtypes::kWide;
constexpr DTypeSet kSinceA2 = kEveryChip | dtypes::kBFloat16;

constexpr DTypeSet kReducible =
    dtypes::kBool | dtypes::kIntegers | dtypes::kFloat16 | dtypes::kFloat;

// docs/settings.md says which of these figures are assumed. The operators' rows use these names.
constexpr std::array<FamilyInfo, 6> kFamilies{{
    {.family = Family::Ascend910,
     .name = "910",
     .dtypes = kEveryChip,
     .default_soc = "Ascend910A",
     .resources = {32 * kGiB, 30, 0, 7},
     .max_events = 65535,
     .can_saturate = true,
     .limits_narrowing_casts = true,
     .allocation_padding = 32,
     .reduction_dtypes = kReducible - dtypes::kInt16,
     .multiplies_in_float16 = true},
    {.family = Family::Ascend310P,
     .name = "310P",
     .dtypes = kEveryChip,
     .default_soc = "Ascend310P3",
     .resources = {24 * kGiB, 8, 7, 7},
     .max_events = 1023,
     .can_saturate = true,
     .can_overflow = true,
     .captures_graphs = true,
     .limits_narrowing_casts = true,
     .casts_through_int32 = true,
     .allocation_padding = 32,
     .reduction_dtypes = kReducible - dtypes::kInt64,
     .multiplies_in_float16 = true,
     .without_product = dtypes::kInt16,
     .without_extremes = dtypes::kInt16},
    {.family = Family::Ascend310B,
     .name = "310B",
     .dtypes = kEveryChip,
     .default_soc = "Ascend310B4",
     .resources = {8 * kGiB, 1, 1, 1},
     .max_events = 65536,
     .can_saturate = true,
     .can_overflow = true,
     .allocation_padding = 32,
     .reduction_dtypes = kReducible,
     .claims_bfloat16 = true},
    {.family = Family::A2,
     .name = "A2",
     .dtypes = kSinceA2,
     .default_soc = kDefaultSoc,
     .resources = {64 * kGiB, 20, 40, 7},
     .max_events = 65536,
     .can_saturate = true,
     .can_overflow = true,
     .has_hf32 = true,
     .captures_graphs = true,
     .limits_narrowing_casts = true,
     .allocation_padding = 32,
     .reduction_dtypes = kReducible | dtypes::kBFloat16,
     .claims_bfloat16 = true,
     .converts_low_precision_on_host = true,
     .guards_saturation = true,
     .in_api_tables = true,
     .without_product = dtypes::kInt16 | dtypes::kBFloat16},
    {.family = Family::A3,
     .name = "A3",
     .dtypes = kSinceA2,
     .default_soc = "Ascend910_9391",
     .resources = {64 * kGiB, 24, 48, 7},
     .max_events = 65536,
     .can_saturate = true,
     .can_overflow = true,
     .has_hf32 = true,
     .captures_graphs = true,
     .limits_narrowing_casts = true,
     .allocation_padding = 32,
     .reduction_dtypes = kReducible | dtypes::kBFloat16,
     .claims_bfloat16 = true,
     .converts_low_precision_on_host = true,
     .guards_saturation = true,
     .in_api_tables = true},
    {.family = Family::Ascend950,
     .name = "950",
     .dtypes = kSinceA2 | dtypes::kLow,
     .default_soc = "Ascend950PR",
     .resources = {128 * kGiB, 32, 64, 7},
     .max_events = 65536,
     .can_overflow = true,
     .has_hf32 = true,
     .captures_graphs = true,
     .allocation_padding = 0,
     .reduction_dtypes = kReducible | DTypeSet{DType::BFloat16, DType::Double, DType::UInt64},
     .claims_bfloat16 = true,
     .converts_low_precision_on_host = true,
     .in_api_tables = true,
     .aclnn_only = true},
}};

struct Soc {
  std::string_view name;
  Family family;
  int version;
  std::optional<Resources> resources{};  // Where they differ from the family's.
};

constexpr auto kSocs = std::to_array<Soc>({
    {"Ascend910PremiumA", Family::Ascend910, 100},
    {"Ascend910ProA", Family::Ascend910, 101},
    {"Ascend910A", Family::Ascend910, 102},
    {"Ascend910ProB", Family::Ascend910, 103},
    {"Ascend910B", Family::Ascend910, 104},
    {"Ascend310P1", Family::Ascend310P, 200},
    {"Ascend310P2", Family::Ascend310P, 201},
    {"Ascend310P3", Family::Ascend310P, 202},
    {"Ascend310P4", Family::Ascend310P, 203},
    {"Ascend310P5", Family::Ascend310P, 204},
    {"Ascend310P7", Family::Ascend310P, 205},
    {"Ascend910B1", Family::A2, 220, Resources{64 * kGiB, 24, 48, 7}},
    {"Ascend910B2", Family::A2, 221, Resources{64 * kGiB, 24, 48, 6}},
    {"Ascend910B2C", Family::A2, 222},
    {"Ascend910B3", Family::A2, 223},
    {"Ascend910B4", Family::A2, 224, Resources{32 * kGiB, 20, 40, 7}},
    {"Ascend910B4-1", Family::A2, 225},
    {"Ascend310B1", Family::Ascend310B, 240},
    {"Ascend310B2", Family::Ascend310B, 241},
    {"Ascend310B3", Family::Ascend310B, 242},
    {"Ascend310B4", Family::Ascend310B, 243},
    {"Ascend910_9391", Family::A3, 250},
    {"Ascend910_9392", Family::A3, 251},
    {"Ascend910_9381", Family::A3, 252},
    {"Ascend910_9382", Family::A3, 253},
    {"Ascend910_9372", Family::A3, 254},
    {"Ascend910_9362", Family::A3, 255},
    {"Ascend910_9363", Family::A3, 256},
    // Any string that starts with one of these is a 950, so the shortest comes last.
    {"Ascend950PR", Family::Ascend950, 260},
    {"Ascend950DT", Family::Ascend950, 260, Resources{144 * kGiB, 32, 64, 7}},
    {"Ascend950", Family::Ascend950, 260},
});

// Short names beside FamilyInfo::name. "910B" is the A2 family although "Ascend910B" is a 910.
struct Alias {
  std::string_view name;
  Family family;
};
constexpr auto kAliases = std::to_array<Alias>({{"910B", Family::A2}, {"910_93", Family::A3}});

constexpr std::string_view kSocPrefix = "ascend";
constexpr size_t kMaxSocSuffix = 32;

const FamilyInfo& info_of(Family family) { return kFamilies.at(static_cast<size_t>(family)); }

bool is_model_suffix(std::string_view text) {
  return text.size() <= kMaxSocSuffix && std::ranges::all_of(text, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
         });
}

std::optional<Chip> find_soc(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (const Soc& soc : kSocs) {
    if (!wanted.starts_with(lower_case(soc.name))) continue;
    const std::string_view suffix = name.substr(soc.name.size());
    if (suffix.empty() || (soc.family == Family::Ascend950 && is_model_suffix(suffix))) {
      const FamilyInfo& family = info_of(soc.family);
      return Chip{concat(soc.name, suffix), &family, soc.version,
                  soc.resources.value_or(family.resources)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::span<const FamilyInfo> families() { return kFamilies; }

const FamilyInfo* find_family(std::string_view name) {
  std::string wanted = lower_case(name);
  if (wanted.starts_with(kSocPrefix)) {
    if (find_soc(name)) return nullptr;
    wanted.erase(0, kSocPrefix.size());
  }
  for (const FamilyInfo& family : kFamilies) {
    if (wanted == lower_case(family.name)) return &family;
  }
  for (const Alias& alias : kAliases) {
    if (wanted == lower_case(alias.name)) return &info_of(alias.family);
  }
  return nullptr;
}

std::optional<Chip> find_chip(std::string_view name) {
  if (const FamilyInfo* family = find_family(name)) return find_soc(family->default_soc);
  // npu-smi prints a soc without its prefix: "910B3".
  const bool prefixed = lower_case(name).starts_with(kSocPrefix);
  return find_soc(prefixed ? std::string(name) : concat(kSocPrefix, name));
}

std::string chip_names() {
  std::vector<std::string_view> short_names;
  short_names.reserve(kFamilies.size() + kAliases.size());
  for (const FamilyInfo& family : kFamilies) short_names.push_back(family.name);
  for (const Alias& alias : kAliases) short_names.push_back(alias.name);
  std::vector<std::string_view> socs(kSocs.size());
  std::ranges::transform(kSocs, socs.begin(), &Soc::name);
  return concat("a family (", join(short_names), ") or a soc (", join(socs), ")");
}

}  // namespace hostnpu::runtime
