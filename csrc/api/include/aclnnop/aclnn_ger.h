/* For programs that include it without a call. hostnpu does not implement this operator. */
#ifndef HOSTNPU_ACLNNOP_ACLNN_GER_H_
#define HOSTNPU_ACLNNOP_ACLNN_GER_H_

#include "aclnn/aclnn_base.h"

#endif /* HOSTNPU_ACLNNOP_ACLNN_GER_H_ */
