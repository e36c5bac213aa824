/* Two streams write one buffer, with nothing to order them. The argument says how it ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_zero.h"

int main(int count, char** arguments) {
  const int64_t bytes = 1 << 20;
  const char* ending = count > 1 ? arguments[1] : "";
  aclrtStream streams[2];
  void* memory;
  if (aclrtSetDevice(0) || aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST)) return 9;
  aclTensor* x = aclCreateTensor(&bytes, 1, ACL_INT8, NULL, 0, ACL_FORMAT_ND, &bytes, 1, memory);
  for (int i = 0; i < 2; ++i) {
    if (aclrtCreateStream(&streams[i])) return 9;
    uint64_t size;
    aclOpExecutor* executor;
    if (aclnnInplaceZeroGetWorkspaceSize(x, &size, &executor)) return 9;
    if (aclnnInplaceZero(NULL, size, executor, streams[i])) {
      puts(aclGetRecentErrMsg());
      return 7;
    }
    if (strcmp(ending, "ordered") == 0 && aclrtSynchronizeStream(streams[i])) return 9;
  }
  if (strcmp(ending, "crash") == 0) abort();
  return aclFinalize();
}
