// The vendor's runtime: devices, streams, events and memory.
#include <pthread.h>

#include "acl/acl_op_compiler.h"
#include "acldvppop/acldvpp_base.h"
#include "program.h"

namespace hostnpu::test {
namespace {

int copy_rows(Program& p, bool on_stream) {
  const size_t to_pitch = p.below(200);
  const size_t from_pitch = p.below(200);
  if (!on_stream) {
    return aclrtMemcpy2d(p.any_address(), to_pitch, p.any_address(), from_pitch, p.number(),
                         p.below(200), p.below(9));
  }
  return aclrtMemcpy2dAsync(p.any_address(), to_pitch, p.any_address(), from_pitch, p.number(),
                            p.below(200), p.below(9), p.stream());
}

int allocate_physical(Program& p) {
  aclrtPhysicalMemProp prop{};
  prop.location = {p.below(3), ACL_MEM_LOCATION_TYPE_DEVICE};
  return aclrtMallocPhysical(p.make(kPhysical), p.granules(), &prop, 0);
}

// Waited for, so that an input always does the same.
int launch_host_function(Program& p) {
  const Handle chosen = p.stream();
  if (const int status = aclrtLaunchHostFunc(chosen, [](void*) {}, nullptr)) return status;
  return aclrtSynchronizeStream(chosen);
}

// A wait that nothing ends would block the program for good. A stored 1 ends each kind of wait
// for 1.
int write_then_wait(Program& p) {
  const Handle address = p.address();
  const Handle chosen = p.stream();
  if (const int status = aclrtValueWrite(address, 1, 0, chosen)) return status;
  return aclrtValueWait(address, 1, p.below(5), chosen);
}

// The writer is new, so that it cannot be behind the wait.
int wait_then_write(Program& p) {
  const Handle address = p.address();
  const Handle waiter = p.stream();
  aclmdlRICaptureStatus capture{};
  if (const int status = aclmdlRICaptureGetInfo(waiter, &capture, nullptr)) return status;
  if (capture != ACL_MODEL_RI_CAPTURE_STATUS_NONE) return 0;
  if (const int status = aclrtSynchronizeStream(waiter)) return status;
  aclrtStream writer = nullptr;
  if (const int status = aclrtCreateStream(&writer)) return status;
  const int status = aclrtValueWait(address, 1, p.below(5), waiter);
  aclrtValueWrite(address, p.number(), 0, writer);
  aclrtValueWrite(address, 1, 0, writer);
  aclrtDestroyStream(writer);
  return status;
}

}  // namespace

std::vector<Action> runtime_actions() {
  return {
      CALL(aclInit(nullptr)),
      CALL(aclFinalize()),
      CALL(aclFinalizeReference(p.result())),
      CALL(aclrtGetLastError(p.below(2))),
      CALL(aclrtPeekAtLastError(p.below(2))),
      CALL(aclrtGetVersion(p.result(), p.result(), p.result())),
      CALL(aclrtGetRunMode(p.result())),
      CALL(aclsysGetCANNVersion(p.number(), p.result())),
      CALL(aclrtGetSysParamOpt(p.number(), p.result())),
      CALL(aclrtSetSysParamOpt(p.number(), p.number())),
      CALL(aclrtCtxSetSysParamOpt(p.number(), p.number())),
      CALL(aclrtSetOpExecuteTimeOut(p.number())),
      CALL(aclrtSetOpWaitTimeout(p.number())),
      CALL(aclSetCompileopt(p.below(8), p.text({"enable"}))),
      CALL(aclGetCompileopt(p.number(), p.result(), p.number())),
      ONLY_CALL(aclGetCompileoptSize(p.number())),
      ONLY_CALL(aclDataTypeSize(p.number())),
      ONLY_CALL(aclFloatToFloat16(aclFloat16ToFloat(p.number()) * 2)),
      CALL(acldvppInit(nullptr)),
      CALL(acldvppFinalize()),

      ONLY_CALL(aclrtGetSocName()),
      CALL(aclrtGetDeviceCount(p.result())),
      CALL(aclrtGetPrimaryCtxState(p.number(), p.result(), p.result())),
      CALL(aclrtSetDevice(p.number())),
      CALL(aclrtGetDevice(p.result())),
      CALL(aclrtGetDeviceInfo(p.number(), p.number(), p.result())),
      CALL(aclGetDeviceCapability(p.number(), p.number(), p.result())),
      CALL(aclrtSetDeviceSatMode(p.number())),
      CALL(aclrtDeviceCanAccessPeer(p.result(), p.number(), p.number())),
      CALL(aclrtDeviceEnablePeerAccess(p.number(), p.below(2))),
      CALL(aclrtDeviceDisablePeerAccess(p.number())),
      WAIT(aclrtResetDevice(p.number())),
      WAIT(aclrtResetDeviceForce(p.number())),
      WAIT(aclrtSynchronizeDevice()),
      CALL(aclrtSynchronizeDeviceWithTimeout(0)),

      CALL(aclrtCreateContext(p.make(kContext), p.number())),
      CALL(aclrtGetCurrentContext(p.make(kContext))),
      CALL(aclrtSetCurrentContext(p.pick(kContext))),
      WAIT(aclrtDestroyContext(p.pick(kContext))),

      CALL(aclrtCreateStream(p.make(kStream))),
      CALL(aclrtCreateStreamWithConfig(p.make(kStream), p.number(), p.number())),
      CALL(aclrtCtxGetCurrentDefaultStream(p.make(kStream))),
      CALL(aclrtStreamGetId(p.stream(), p.result())),
      CALL(aclrtStreamQuery(p.stream(), p.result())),
      CALL(aclrtSetStreamFailureMode(p.stream(), p.below(3))),
      CALL(aclrtSetStreamAttribute(p.stream(), p.number(), p.result())),
      CALL(aclrtSetStreamOverflowSwitch(p.stream(), p.number())),
      WAIT(aclrtDestroyStream(p.stream())),
      CALL(aclrtDestroyStreamForce(p.stream())),
      WAIT(aclrtSynchronizeStream(p.stream())),
      CALL(aclrtSynchronizeStreamWithTimeout(p.stream(), 0)),
      CALL(hostnpuTakeStreamFault(p.stream())),

      CALL(aclrtCreateEvent(p.make(kEvent))),
      CALL(aclrtCreateEventWithFlag(p.make(kEvent), p.below(16))),
      CALL(aclrtCreateEventExWithFlag(p.make(kEvent), p.below(16))),
      CALL(aclrtDestroyEvent(p.event())),
      CALL(aclrtRecordEvent(p.event(), p.stream())),
      CALL(aclrtResetEvent(p.event(), p.stream())),
      CALL(aclrtStreamWaitEvent(p.stream(), p.event())),
      WAIT(aclrtSynchronizeEvent(p.event())),
      CALL(aclrtQueryEvent(p.event(), p.result())),
      CALL(aclrtQueryEventStatus(p.event(), p.result())),
      CALL(aclrtQueryEventWaitStatus(p.event(), p.result())),
      CALL(aclrtEventElapsedTime(p.result(), p.event(), p.event())),
      CALL(aclrtValueWrite(p.address(), p.number(), p.below(2), p.stream())),
      CALL(write_then_wait(p)),
      WAIT(wait_then_write(p)),

      WAIT(launch_host_function(p)),
      CALL(aclrtSubscribeReport(pthread_self(), p.stream())),
      CALL(aclrtUnSubscribeReport(pthread_self(), p.stream())),
      CALL(aclrtLaunchCallback([](void*) {}, nullptr, p.below(3), p.stream())),
      CALL(aclrtProcessReport(0)),

      CALL(aclrtMalloc(p.make(kMemory), p.size(), p.number())),
      CALL(aclrtMallocAlign32(p.make(kMemory), p.size(), p.number())),
      CALL(aclrtMallocHost(p.make(kMemory), p.size())),
      CALL(aclrtFree(p.any_address())),
      CALL(aclrtFreeHost(p.any_address())),
      CALL(aclrtGetMemInfo(p.number(), p.result(), p.result())),
      CALL(aclrtPointerGetAttributes(p.pick(kMemory), p.result())),
      CALL(aclrtReserveMemAddress(p.make(kMemory), p.size(), 0, nullptr, p.below(3))),
      CALL(aclrtReleaseMemAddress(p.address())),
      CALL(allocate_physical(p)),
      CALL(aclrtMemGetAllocationGranularity(p.result(), p.number(), p.result())),
      CALL(aclrtFreePhysical(p.pick(kPhysical))),
      CALL(aclrtMapMem(p.address(), p.granules(), p.granules(), p.pick(kPhysical), 0)),
      CALL(aclrtUnmapMem(p.address())),

      CALL(aclrtMemcpy(p.any_address(), kHostBytes, p.any_address(), p.count(), p.below(9))),
      WAIT(aclrtMemcpyAsync(p.any_address(), p.number(), p.any_address(), p.count(), p.below(9),
                            p.stream())),
      CALL(aclrtMemcpyAsync(p.address(), SIZE_MAX, p.address(), p.number(), ACL_MEMCPY_DEFAULT,
                            p.stream())),
      CALL(copy_rows(p, false)),
      WAIT(copy_rows(p, true)),
      CALL(aclrtMemset(p.any_address(), p.number(), p.number(), p.count())),
      CALL(aclrtMemsetAsync(p.address(), SIZE_MAX, p.number(), p.number(), p.stream())),
  };
}

}  // namespace hostnpu::test
