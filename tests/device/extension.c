/* What a user's own library would do with PyTorch's pointers and streams. */
#include <acl/acl.h>
#include <aclnnop/aclnn_mul.h>

/* Queues `out = in * in` for float vectors. */
int square(void* in, void* out, int64_t count, aclrtStream stream) {
  const int64_t stride = 1;
  aclTensor* a = aclCreateTensor(&count, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &count, 1, in);
  aclTensor* b = aclCreateTensor(&count, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &count, 1, out);
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  int status = aclnnMulGetWorkspaceSize(a, a, b, &workspace_size, &executor);
  if (status == 0) status = aclnnMul(NULL, workspace_size, executor, stream);
  aclDestroyTensor(a);
  aclDestroyTensor(b);
  return status;
}

/* Opens `device`, and makes a stream and a vector of `count` floats on it. */
int create(int32_t device, const float* values, size_t count, void** memory, aclrtStream* stream) {
  const size_t bytes = count * sizeof(float);
  aclInit(NULL);
  int status = aclrtSetDevice(device);
  if (status == 0) status = aclrtCreateStream(stream);
  if (status == 0) status = aclrtMalloc(memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
  if (status == 0) status = aclrtMemcpy(*memory, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE);
  return status;
}
