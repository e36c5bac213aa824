// What is simulated, and on which threads.
#include "runtime/settings.h"

#include <vector>

#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/chips.h"
#include "hostnpu/hostnpu.h"
#include "kernels/threads.h"
#include "runtime/setting_values.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

runtime::Chip chip_named(const char* name) {
  const auto chip = runtime::find_chip(&required(name, "name"));
  if (!chip) fail(Status::InvalidParam, "the chip '", name, "' is not ", runtime::chip_names());
  return *chip;
}

}  // namespace

aclError hostnpuGetInfo(hostnpuInfo* info) {
  return guarded(__func__, [&] {
    hostnpuInfo& result = required(info, "info");
    const runtime::Settings& settings = runtime::settings();
    result = {.soc = settings.chip.soc.c_str(),
              // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal.
              .family = settings.chip.family->name.data(),
              .socVersion = settings.chip.soc_version,
              .dtypes = settings.chip.family->dtypes.mask(),
              .deviceCount = static_cast<uint32_t>(settings.device_count),
              .capacity = settings.capacity,
              .cardCapacity = settings.chip.resources.memory,
              .kernelLevel = settings.isa.c_str(),
              .availableKernelLevels = settings.available_isas.c_str(),
              .strict = settings.strict,
              .check = settings.check,
              .initialized = runtime::fixed_settings() != nullptr};
  });
}

const char* hostnpuGetDataTypeName(aclDataType dtype) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal, or nothing.
  return info(static_cast<DType>(dtype)).name.data();
}

aclError hostnpuSetParallelFor(hostnpuParallelFor hook) {
  return guarded(__func__, [&] { kernels::set_parallel_for(hook); });
}

aclError hostnpuFindChip(const char* name, int32_t* socVersion, const char** family) {
  return guarded(__func__, [&] {
    const runtime::Chip chip = chip_named(name);
    required(socVersion, "socVersion") = chip.soc_version;
    required(family, "family") = chip.family->name.data();
  });
}

aclError hostnpuSimulatesChip(const char* name, bool* simulates) {
  return guarded(__func__, [&] {
    const runtime::Chip chip = chip_named(name);
    const runtime::Chip& own = runtime::settings().chip;
    required(simulates, "simulates") =
        runtime::find_family(name) != nullptr
            ? chip.family == own.family
            : runtime::lower_case(chip.soc) == runtime::lower_case(own.soc);
  });
}

aclError hostnpuGetPhysicalDevice(int32_t deviceId, int32_t* physicalId) {
  return guarded(__func__, [&] {
    runtime::check_device(deviceId);
    required(physicalId, "physicalId") = runtime::settings().physical_ids.at(deviceId);
  });
}

aclError hostnpuGetChipTraits(const hostnpuChipTraits** traits) {
  return guarded(__func__, [&] {
    static const auto& all = *[] {
      auto* converted = new std::vector<hostnpuChipTraits>;
      for (const runtime::FamilyInfo& chips : runtime::families()) {
        converted->push_back({chips.allocation_padding, chips.reduction_dtypes.mask(),
                              chips.claims_bfloat16, chips.converts_low_precision_on_host,
                              chips.guards_saturation, chips.in_api_tables, chips.aclnn_only,
                              chips.multiplies_in_float16, chips.without_product.mask(),
                              chips.without_extremes.mask()});
      }
      return converted;
    }();
    required(traits, "traits") = &all[static_cast<size_t>(runtime::current_chip().family->family)];
  });
}
