/* The vendor's older media interface, which hostnpu does not have. The header is here because many
 * programs include it and call nothing in it. The image operators are under acldvppop/. */
#ifndef HOSTNPU_ACL_OPS_ACL_DVPP_H_
#define HOSTNPU_ACL_OPS_ACL_DVPP_H_

#include "acl/acl.h"

#endif /* HOSTNPU_ACL_OPS_ACL_DVPP_H_ */
