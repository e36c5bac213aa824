/* The Ascend runtime interface, as hostnpu simulates it. Library: libascendcl.so. */
#ifndef HOSTNPU_ACL_ACL_H_
#define HOSTNPU_ACL_ACL_H_

#include "acl/acl_base.h"
#include "acl/acl_mdl.h"
#include "acl/acl_rt.h"
#include "acl/error_codes/rt_error_codes.h"

#define ACL_MAJOR_VERSION 1
#define ACL_MINOR_VERSION 15
#define ACL_PATCH_VERSION 0

#endif /* HOSTNPU_ACL_ACL_H_ */
