#include "acldvppop/acldvpp_base.h"
#include "api/boundary.h"
#include "runtime/settings.h"

// There is nothing to set up, but a bad setting is reported as early as it can be.
acldvppStatus acldvppInit(const char* /*configPath*/) {
  return hostnpu::api::guarded(__func__, [] { hostnpu::runtime::current_chip(); });
}

acldvppStatus acldvppFinalize() { return ACLDVPP_SUCCESS; }
