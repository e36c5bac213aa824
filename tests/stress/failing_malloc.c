/* Preloaded, it stands before the runtime's allocator and makes it run out when told to. */
#include <acl/acl.h>
#include <dlfcn.h>

/* How many more allocations succeed. Negative for all of them. */
int allocations_left = -1;

aclError aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  if (allocations_left == 0) return ACL_ERROR_RT_MEMORY_ALLOCATION;
  if (allocations_left > 0) --allocations_left;
  void* const runtime = dlopen("libascendcl.so", RTLD_LAZY | RTLD_NOLOAD);
  aclError (*allocate)(void**, size_t, aclrtMemMallocPolicy) = NULL;
  *(void**)&allocate = dlsym(runtime, "aclrtMallocAlign32");
  return allocate(devPtr, size, policy);
}
