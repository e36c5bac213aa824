/* The support table's rules for pairs of dtypes in aclnnCast. Library: libopapi.so. In a set of
 * dtypes, bit n stands for the aclDataType numbered n. Neither function needs a device. */
#ifndef HOSTNPU_HOSTNPU_CONVERSIONS_H_
#define HOSTNPU_HOSTNPU_CONVERSIONS_H_

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Visits the only conversions that are allowed with a low-precision type on either side. */
typedef void (*hostnpuCastPathVisitor)(uint64_t from, uint64_t to, void* context);
aclnnStatus hostnpuVisitCastPaths(hostnpuCastPathVisitor visitor, void* context);

/* Visits the conversions that a family of chips does exactly only from `lowest` to `highest`.
 * `chips` is valid during the call only. */
typedef void (*hostnpuExactRangeVisitor)(const char* chips, uint64_t from, uint64_t to,
                                         double lowest, double highest, void* context);
aclnnStatus hostnpuVisitExactRanges(hostnpuExactRangeVisitor visitor, void* context);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_HOSTNPU_CONVERSIONS_H_ */
