/* All that an aclnn operator's header needs.
 *
 * Each operator has two phases. aclnnXxxGetWorkspaceSize checks the operands and builds an
 * executor. aclnnXxx puts it on a stream, with a workspace of device memory of the reported size.
 */
#ifndef HOSTNPU_ACLNN_ACLNN_BASE_H_
#define HOSTNPU_ACLNN_ACLNN_BASE_H_

#include "acl/acl_base.h"
#include "aclnn/acl_meta.h"

#endif /* HOSTNPU_ACLNN_ACLNN_BASE_H_ */
