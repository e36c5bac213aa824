/* Options of the operator compiler. Nothing is compiled here, so they are only kept.
 * Library: libacl_op_compiler.so. */
#ifndef HOSTNPU_ACL_ACL_OP_COMPILER_H_
#define HOSTNPU_ACL_ACL_OP_COMPILER_H_

#include "acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int aclCompileOpt;

aclError aclSetCompileopt(aclCompileOpt opt, const char* value);
/* An option that has not been set reads "disable". The size includes the terminator. */
size_t aclGetCompileoptSize(aclCompileOpt opt);
aclError aclGetCompileopt(aclCompileOpt opt, char* value, size_t length);

#ifdef __cplusplus
}
#endif

#endif /* HOSTNPU_ACL_ACL_OP_COMPILER_H_ */
