/* What the examples share: error checks, set-up, and tensors in device memory. C11 or C++11. */
#ifndef EXAMPLE_H_
#define EXAMPLE_H_

#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"

/* NOLINTBEGIN(modernize-use-nullptr): this is C too. */

static inline void check(int status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
  exit(EXIT_FAILURE);
}

static inline aclrtStream start(void) {
  aclrtStream stream = NULL;
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
  return stream;
}

static inline void finish(aclrtStream stream) {
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
}

typedef struct Tensor {
  aclTensor* descriptor;
  void* data;
  size_t bytes;
} Tensor;

/* A contiguous tensor, holding `values` unless that is null. */
static inline Tensor create(const int64_t* shape, uint64_t rank, aclDataType dtype,
                            aclFormat format, const void* values) {
  Tensor tensor = {NULL, NULL, aclDataTypeSize(dtype)};
  for (uint64_t axis = 0; axis < rank; ++axis) tensor.bytes *= (size_t)shape[axis];
  check(aclrtMalloc(&tensor.data, tensor.bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  if (values != NULL) {
    check(aclrtMemcpy(tensor.data, tensor.bytes, values, tensor.bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  }
  tensor.descriptor =
      aclCreateTensor(shape, rank, dtype, NULL, 0, format, shape, rank, tensor.data);
  return tensor;
}

static inline void download(void* values, Tensor tensor) {
  check(aclrtMemcpy(values, tensor.bytes, tensor.data, tensor.bytes, ACL_MEMCPY_DEVICE_TO_HOST));
}

static inline void destroy(Tensor tensor) {
  check(aclDestroyTensor(tensor.descriptor));
  check(aclrtFree(tensor.data));
}

/* Runs an operator's second phase, with a workspace if it wants one, and waits for it. */
static inline void run(aclnnStatus (*second_phase)(void*, uint64_t, aclOpExecutor*, aclrtStream),
                       uint64_t workspace_size, aclOpExecutor* executor, aclrtStream stream) {
  void* workspace = NULL;
  if (workspace_size > 0) check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
  check(second_phase(workspace, workspace_size, executor, stream));
  check(aclrtSynchronizeStream(stream));
  if (workspace != NULL) check(aclrtFree(workspace));
}

/* NOLINTEND(modernize-use-nullptr) */

#endif /* EXAMPLE_H_ */
