/* An allocator for torch.npu.NPUPluggableAllocator, which counts the bytes that it has out. */
#include <stddef.h>
#include <sys/types.h>

#include "acl/acl.h"

static ssize_t bytes_out;

ssize_t plugged_bytes(void) { return bytes_out; }

void* plugged_alloc(ssize_t size, int device, aclrtStream stream) {
  (void)device, (void)stream;
  void* address = NULL;
  if (aclrtMalloc(&address, (size_t)size, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS) {
    bytes_out += size;
  }
  return address;
}

void plugged_free(void* address, ssize_t size, int device, aclrtStream stream) {
  (void)device, (void)stream;
  if (aclrtFree(address) == ACL_SUCCESS) bytes_out -= size;
}
