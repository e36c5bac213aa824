/* Names of chips, for tools that take them from users. Library: libascendcl.so. */
#ifndef HOSTNPU_HOSTNPU_CHIPS_H_
#define HOSTNPU_HOSTNPU_CHIPS_H_

#include "acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads `name` as HOSTNPU_CHIP is read, and gives those two fields of its hostnpuInfo. */
aclError hostnpuFindChip(const char* name, int32_t* socVersion, const char** family);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_CHIPS_H_ */
