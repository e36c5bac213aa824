/* Dry runs: HOSTNPU_DRY. Library: libascendcl.so. */
#ifndef HOSTNPU_HOSTNPU_DRY_H_
#define HOSTNPU_HOSTNPU_DRY_H_

#include "hostnpu/hostnpu.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum hostnpuKnowledge {
  HOSTNPU_VALUES_KNOWN = 0,   /* As in a real run. */
  HOSTNPU_VALUES_GUESSED = 1, /* Placeholders, or computed from some. */
  HOSTNPU_VALUES_UNKNOWN = 2  /* Not computed. */
} hostnpuKnowledge;

/* Whether this is a dry run. Does not initialise a device. */
aclError hostnpuIsDryRun(bool* dry);

/* Whether a dry run computes a tensor with `count` elements. */
bool hostnpuIsSmall(aclDataType dtype, int64_t count);

/* What the outputs of a task on these operands would be in a dry run. It is skipped if they would
 * be unknown: because an input is, or because an operand is not small. */
aclError hostnpuForesee(const hostnpuOperand* operands, size_t count, hostnpuKnowledge* knowledge);

/* Writes zeros over the unknown inputs among these operands, which then count as guessed. */
aclError hostnpuGuessValues(const hostnpuOperand* operands, size_t count);

/* Reports that values which are not known have reached the program through the caller. */
aclError hostnpuReportPlaceholder(void);

/* The client's answer for the call in progress, or null. A dry run notes it for each allocation. */
const hostnpuSourceLine* hostnpuCurrentSourceLine(void);

/* aclrtMemcpy and aclrtMemcpyAsync with ACL_MEMCPY_DEFAULT, for bytes that hold this dtype. A dry
 * run needs it to tell whether they are small. The vendor's functions count as moving ACL_FLOAT. */
aclError hostnpuMemcpy(void* dst, const void* src, size_t bytes, aclDataType dtype);
aclError hostnpuMemcpyAsync(void* dst, const void* src, size_t bytes, aclDataType dtype,
                            aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_DRY_H_ */
