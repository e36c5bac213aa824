/* Device memory whose cost an allocator sets itself. Library: libascendcl.so. */
#ifndef HOSTNPU_HOSTNPU_MEMORY_H_
#define HOSTNPU_HOSTNPU_MEMORY_H_

#include "hostnpu/hostnpu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Like aclrtMalloc, but it takes nothing of the device's capacity. aclrtFree frees it. */
aclError hostnpuMallocUncharged(void** devPtr, size_t bytes);

/* Makes a part of such memory count towards the capacity. Only a dry run may overdraw that. */
aclError hostnpuCharge(const void* devPtr, size_t bytes, bool overdraws);

/* Undoes that. The part loses its contents, so no work on it may be queued. */
aclError hostnpuDischarge(const void* devPtr, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_MEMORY_H_ */
