// Allocation, ordinary and virtual.
#include "runtime/memory.h"

#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/memory.h"
#include "runtime/settings.h"
#include "runtime/virtual_memory.h"

using namespace hostnpu;
using api::check_range;
using api::check_zero;
using api::guarded;
using api::required;

namespace {

constexpr size_t kMallocPadding = 32;

void check_policy(aclrtMemMallocPolicy policy) {
  constexpr int kFlags = ACL_MEM_TYPE_LOW_BAND_WIDTH | ACL_MEM_TYPE_HIGH_BAND_WIDTH |
                         ACL_MEM_ACCESS_USER_SPACE_READONLY;
  check_range<int>("policy, without its flags,", policy & ~kFlags, ACL_MEM_MALLOC_HUGE_FIRST,
                   ACL_MEM_MALLOC_HUGE1G_ONLY_P2P);
}

void check_attribute(const char* name, aclrtMemAttr attr) {
  check_range(name, attr, ACL_DDR_MEM, ACL_HBM_MEM_P2P_HUGE1G);
}

int device_of(const aclrtPhysicalMemProp* prop) {
  const aclrtPhysicalMemProp& given = required(prop, "prop");
  check_zero("prop->handleType", given.handleType);
  check_zero("prop->allocationType", given.allocationType);
  check_attribute("prop->memAttr", given.memAttr);
  check_range("prop->location.type", given.location.type, ACL_MEM_LOCATION_TYPE_DEVICE,
              ACL_MEM_LOCATION_TYPE_DEVICE);
  check_zero("prop->reserve", given.reserve);
  runtime::check_device(given.location.id);
  return static_cast<int>(given.location.id);
}

}  // namespace

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return guarded(__func__, [&] {
    void*& result = required(devPtr, "devPtr");
    check_policy(policy);
    result = runtime::allocate_device(size, kMallocPadding);
  });
}

aclError aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return guarded(__func__, [&] {
    void*& result = required(devPtr, "devPtr");
    result = runtime::allocate_device(size, 0);
  });
}

aclError aclrtFree(void* devPtr) {
  return guarded(__func__, [&] { runtime::free_device(devPtr); });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return guarded(__func__, [&] {
    void*& result = required(hostPtr, "hostPtr");
    result = runtime::allocate_pinned(size);
  });
}

aclError aclrtFreeHost(void* hostPtr) {
  return guarded(__func__, [&] { runtime::free_pinned(hostPtr); });
}

aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t* free, size_t* total) {
  return guarded(__func__, [&] {
    check_attribute("attr", attr);
    size_t& free_bytes = required(free, "free");
    size_t& total_bytes = required(total, "total");
    const runtime::MemoryInfo memory = runtime::memory_info();
    free_bytes = memory.free;
    total_bytes = memory.total;
  });
}

aclError aclrtPointerGetAttributes(const void* ptr, aclrtPtrAttributes* attributes) {
  return guarded(__func__, [&] {
    api::check_not_null(ptr, "ptr");
    aclrtPtrAttributes& result = required(attributes, "attributes");
    result = {{0, ACL_MEM_LOCATION_TYPE_UNREGISTERED}, 0, {}};
    const auto location = runtime::locate(ptr);
    if (!location) return;
    result.pageSize = location->page_bytes;
    result.location = location->device < 0
                          ? aclrtMemLocation{0, ACL_MEM_LOCATION_TYPE_HOST}
                          : aclrtMemLocation{static_cast<uint32_t>(location->device),
                                             ACL_MEM_LOCATION_TYPE_DEVICE};
  });
}

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp* prop,
                                          aclrtMemGranularityOptions option, size_t* granularity) {
  return guarded(__func__, [&] {
    device_of(prop);
    check_range("option", option, ACL_RT_MEM_ALLOC_GRANULARITY_MINIMUM,
                ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    required(granularity, "granularity") = runtime::kMappingGranularity;
  });
}

aclError aclrtReserveMemAddress(void** virPtr, size_t size, size_t alignment, void* expectPtr,
                                uint64_t flags) {
  return guarded(__func__, [&] {
    void*& result = required(virPtr, "virPtr");
    check_zero("alignment", alignment);
    check_zero("expectPtr", reinterpret_cast<uintptr_t>(expectPtr));
    check_range<uint64_t>("flags", flags, 0, 1);
    result = runtime::reserve_addresses(size);
  });
}

aclError aclrtReleaseMemAddress(void* virPtr) {
  return guarded(__func__, [&] { runtime::release_addresses(virPtr); });
}

aclError aclrtMallocPhysical(aclrtDrvMemHandle* handle, size_t size,
                             const aclrtPhysicalMemProp* prop, uint64_t flags) {
  return guarded(__func__, [&] {
    aclrtDrvMemHandle& result = required(handle, "handle");
    check_zero("flags", flags);
    result = runtime::allocate_physical(device_of(prop), size);
  });
}

aclError aclrtFreePhysical(aclrtDrvMemHandle handle) {
  return guarded(__func__, [&] { runtime::free_physical(handle); });
}

aclError aclrtMapMem(void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle,
                     uint64_t flags) {
  return guarded(__func__, [&] {
    check_zero("flags", flags);
    runtime::map_physical(virPtr, size, offset, handle);
  });
}

aclError aclrtUnmapMem(void* virPtr) {
  return guarded(__func__, [&] { runtime::unmap_physical(virPtr); });
}

aclError hostnpuMallocUncharged(void** devPtr, size_t bytes) {
  return guarded(__func__, [&] {
    void*& result = required(devPtr, "devPtr");
    result = runtime::allocate_uncharged(bytes);
  });
}

aclError hostnpuCharge(const void* devPtr, size_t bytes, bool overdraws) {
  return guarded(__func__, [&] { runtime::charge(devPtr, bytes, overdraws); });
}

aclError hostnpuDischarge(const void* devPtr, size_t bytes) {
  return guarded(__func__, [&] { runtime::discharge(devPtr, bytes); });
}
