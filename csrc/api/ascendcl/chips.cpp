#include "hostnpu/chips.h"

#include "api/boundary.h"
#include "runtime/chip.h"

using namespace hostnpu;

aclError hostnpuFindChip(const char* name, int32_t* socVersion, const char** family) {
  return api::guarded(__func__, [&] {
    const auto chip = runtime::find_chip(&api::required(name, "name"));
    if (!chip) fail(Status::InvalidParam, "the chip '", name, "' is not ", runtime::chip_names());
    api::required(socVersion, "socVersion") = chip->soc_version;
    api::required(family, "family") = chip->family->name.data();
  });
}
