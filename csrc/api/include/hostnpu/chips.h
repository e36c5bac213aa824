/* Chips by name, and what torch_npu does on each. Library: libascendcl.so. */
#ifndef HOSTNPU_HOSTNPU_CHIPS_H_
#define HOSTNPU_HOSTNPU_CHIPS_H_

#include <stdbool.h>

#include "acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads `name` as HOSTNPU_CHIP is read, and gives those two fields of its hostnpuInfo. */
aclError hostnpuFindChip(const char* name, int32_t* socVersion, const char** family);

/* Whether `name`, read in the same way, is the simulated soc or its family. */
aclError hostnpuSimulatesChip(const char* name, bool* simulates);

/* The number that ASCEND_RT_VISIBLE_DEVICES knows a visible device by. */
aclError hostnpuGetPhysicalDevice(int32_t deviceId, int32_t* physicalId);

/* Later releases may add fields at the end. */
typedef struct hostnpuChipTraits {
  size_t allocationPadding; /* Bytes that the caching allocator adds to each request. */
  uint64_t reductionDtypes; /* Of collectives. Bit n stands for the aclDataType numbered n. */
  bool claimsBfloat16;      /* is_bf16_supported(), even where the operators lack it. */
  bool convertsLowPrecisionOnHost; /* Even in a non-blocking transfer. */
  bool guardsSaturation;           /* INF_NAN_MODE_ENABLE=0 needs a second variable. */
  bool inApiTables;                /* torch_npu's API tables list dtypes for it. */
  bool aclnnOnly;                  /* It has none of the older graph operators. */
  bool multipliesInFloat16;        /* Float32 products are narrowed to it by default. */
  uint64_t withoutProduct;         /* The reductionDtypes that PRODUCT does not take. */
  uint64_t withoutExtremes;        /* Those that MIN and MAX do not take. */
} hostnpuChipTraits;

/* Those of the simulated chip, in static storage. Does not initialise a device. */
aclError hostnpuGetChipTraits(const hostnpuChipTraits** traits);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_CHIPS_H_ */
