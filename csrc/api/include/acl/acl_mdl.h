/* Graph capture and replay. Library: libascendcl.so. */
#ifndef HOSTNPU_ACL_ACL_MDL_H_
#define HOSTNPU_ACL_ACL_MDL_H_

#include "acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void* aclmdlRI;
typedef void* aclrtTaskGrp;

/* Who may not call aclrtMemcpy, aclrtMemcpy2d or aclrtMemset while a capture is open: any thread,
 * the capturing thread, or nobody. The numbers are assumed. */
typedef enum aclmdlRICaptureMode HOSTNPU_ENUM_BASE {
  ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0,
  ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL = 1,
  ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2,
} aclmdlRICaptureMode;

typedef enum aclmdlRICaptureStatus HOSTNPU_ENUM_BASE {
  ACL_MODEL_RI_CAPTURE_STATUS_NONE = 0,
  ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE = 1,
  ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED = 2,
} aclmdlRICaptureStatus;

/* From here on, the stream's work is recorded and does not run. So is that of a stream which waits
 * for one of its events. The first stream must wait for such a stream before the end. */
aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode);
/* `modelRI` may be null. */
aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status,
                                aclmdlRI* modelRI);
/* If the capture has failed, this ends it all the same, and gives no graph. */
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI);
/* Swaps `mode` with this thread's. A relaxed thread may make synchronous calls in any capture. */
aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode);

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream);
/* On the default stream, and waits. Milliseconds, or -1 for no timeout (assumed). */
aclError aclmdlRIExecute(aclmdlRI modelRI, int32_t timeout);
aclError aclmdlRIDestroy(aclmdlRI modelRI);
aclError aclmdlRIGetId(aclmdlRI modelRI, uint32_t* modelRIId);

/* These write the tasks as JSON, in a form of hostnpu's own: to stderr, or to a file. */
aclError aclmdlRIDebugPrint(aclmdlRI modelRI);
aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t flags);

/* The launches between these two form a group. */
aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream);
aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp* handle);
/* Those between these two replace the group's, and do not run. The stream must not be capturing,
 * and the operators must be the same. */
aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp handle);
aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_ACL_ACL_MDL_H_ */
