/* A library that shares its process, and so its device, with PyTorch. */
#include "acl/acl.h"
#include "aclnnop/aclnn_mul.h"

/* Squares `count` floats at `in` into `out`, in the order of `stream`. */
int square(void* out, void* in, int64_t count, aclrtStream stream) {
  aclTensor* x = aclCreateTensor(&count, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &count, 1, in);
  aclTensor* y = aclCreateTensor(&count, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &count, 1, out);
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  aclnnStatus status = aclnnMulGetWorkspaceSize(x, x, y, &workspace_size, &executor);
  if (status == ACLNN_SUCCESS) status = aclnnMul(NULL, workspace_size, executor, stream);
  aclDestroyTensor(x);
  aclDestroyTensor(y);
  return status;
}
