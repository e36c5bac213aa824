/* Computing as the chip does: HOSTNPU_NUMERICS, and saturation. Library: libascendcl.so. */
#ifndef HOSTNPU_HOSTNPU_NUMERICS_H_
#define HOSTNPU_HOSTNPU_NUMERICS_H_

#include "hostnpu/hostnpu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether HOSTNPU_NUMERICS is "card". Does not initialise a device. */
aclError hostnpuUsesCardNumerics(bool* card);

/* Whether the mode is ACL_RT_OVERFLOW_MODE_SATURATION. The mode and the flag are the process's. */
aclError hostnpuSaturates(bool* saturates);

/* Whether a launch has overflowed in that mode since the flag was cleared. Neither waits. */
aclError hostnpuGetOverflowFlag(bool* overflowed);
aclError hostnpuClearOverflowFlag(void);

/* Treats what the caller has computed itself like an operator's results: in saturation mode it sets
 * the flag, and saturates them or reports a finding. Here the addresses are the host's. */
aclError hostnpuHandleOverflow(const char* name, const hostnpuOperand* operands, size_t count);

/* From now on, appends three texts to this file for each launch that writes floating values: its
 * name, its place and some numbers, each with a null byte after it. The first number counts the
 * values that are not finite. The other 16 are sums of the rest, with signs. */
aclError hostnpuStartValueLog(const char* path);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_NUMERICS_H_ */
