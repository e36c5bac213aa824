/* All that an image operator's header needs. Library: libacl_dvpp_op.so. The name of this header
 * and the values of the statuses are assumed: rely only on zero meaning success. */
#ifndef HOSTNPU_ACLDVPPOP_ACLDVPP_BASE_H_
#define HOSTNPU_ACLDVPPOP_ACLDVPP_BASE_H_

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t acldvppStatus;

#define ACLDVPP_SUCCESS 0
#define ACLDVPP_ERR_PARAM_NULLPTR 161001
#define ACLDVPP_ERR_PARAM_INVALID 161002

/* Both are optional and may be repeated: the image operators keep no state of their own. */
acldvppStatus acldvppInit(const char* configPath);
acldvppStatus acldvppFinalize(void);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_ACLDVPPOP_ACLDVPP_BASE_H_ */
