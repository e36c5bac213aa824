// What is simulated, and on which threads.
#include "runtime/settings.h"

#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/chips.h"
#include "hostnpu/hostnpu.h"
#include "kernels/threads.h"

using namespace hostnpu;
using api::guarded;
using api::required;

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
              .kernelLevel = settings.kernel_level.c_str(),
              .availableKernelLevels = settings.available_kernel_levels.c_str(),
              .strict = settings.strict,
              .check = settings.check,
              .initialized = runtime::fixed_settings() != nullptr};
  });
}

aclError hostnpuSetParallelFor(hostnpuParallelFor hook) {
  return guarded(__func__, [&] { kernels::set_parallel_for(hook); });
}

aclError hostnpuFindChip(const char* name, int32_t* socVersion, const char** family) {
  return guarded(__func__, [&] {
    const auto chip = runtime::find_chip(&required(name, "name"));
    if (!chip) fail(Status::InvalidParam, "the chip '", name, "' is not ", runtime::chip_names());
    required(socVersion, "socVersion") = chip->soc_version;
    required(family, "family") = chip->family->name.data();
  });
}
