// The functions that the vendor's adapter imports and hostnpu does not implement. It is linked to
// resolve them all as it loads. They have no header, and none reads more than its first argument.
#include "acl/acl_base.h"
#include "api/boundary.h"

namespace {

aclError unimplemented(const char* function, const char* feature) {
  return hostnpu::api::guarded(function, [&] {
    fail(hostnpu::Status::NotSupported, "hostnpu does not implement ", feature);
  });
}

using Handle = void*;
char any_handle;

}  // namespace

#define REFUSES(name, feature) \
  aclError name() { return unimplemented(#name, feature); }
#define GIVES_HANDLE(name) \
  Handle name() { return &any_handle; }
#define DOES_NOTHING(name) \
  int64_t name() { return 0; }

// NOLINTBEGIN(readability-identifier-naming): the vendor's names.
extern "C" {

REFUSES(aclmdlInitDump, "dumps")
REFUSES(aclmdlSetDump, "dumps")
REFUSES(aclmdlFinalizeDump, "dumps")

REFUSES(aclrtBinaryGetFunction, "kernels that were compiled for a card")
REFUSES(aclrtBinaryLoadFromData, "kernels that were compiled for a card")
REFUSES(aclrtGetFunctionAddr, "kernels that were compiled for a card")
REFUSES(rtDevBinaryRegister, "kernels that were compiled for a card")
REFUSES(rtFunctionRegister, "kernels that were compiled for a card")
REFUSES(rtGetC2cCtrlAddr, "kernels that were compiled for a card")
REFUSES(rtKernelLaunch, "kernels that were compiled for a card")

REFUSES(aclrtDeviceGetBareTgid, "sharing memory between processes")
REFUSES(aclrtMemExportToShareableHandle, "sharing memory between processes")
REFUSES(aclrtMemImportFromShareableHandle, "sharing memory between processes")
REFUSES(aclrtMemSetPidToShareableHandle, "sharing memory between processes")

// Describing a call of the older operator interface succeeds, so that its error can name the
// operator.
GIVES_HANDLE(aclCreateTensorDesc)
GIVES_HANDLE(aclopCreateAttr)
DOES_NOTHING(aclDestroyTensorDesc)
DOES_NOTHING(aclGetTensorDescDimV2)
DOES_NOTHING(aclGetTensorDescFormat)
DOES_NOTHING(aclGetTensorDescNumDims)
DOES_NOTHING(aclGetTensorDescType)
DOES_NOTHING(aclSetTensorDescName)
DOES_NOTHING(aclSetTensorFormat)
DOES_NOTHING(aclSetTensorPlaceMent)
DOES_NOTHING(aclSetTensorShape)
DOES_NOTHING(aclopDestroyAttr)
DOES_NOTHING(aclopSetAttrBool)
DOES_NOTHING(aclopSetAttrDataType)
DOES_NOTHING(aclopSetAttrFloat)
DOES_NOTHING(aclopSetAttrInt)
DOES_NOTHING(aclopSetAttrListBool)
DOES_NOTHING(aclopSetAttrListFloat)
DOES_NOTHING(aclopSetAttrListInt)
DOES_NOTHING(aclopSetAttrListListInt)
DOES_NOTHING(aclopSetAttrString)

// The log and the profiler, which have nobody to report to.
DOES_NOTHING(aclAppLog)
DOES_NOTHING(MsprofGetHashId)
DOES_NOTHING(MsprofRegisterCallback)
DOES_NOTHING(MsprofReportAdditionalInfo)
DOES_NOTHING(MsprofReportApi)
DOES_NOTHING(MsprofReportCompactInfo)
DOES_NOTHING(MsprofSysCycleTime)
}
// NOLINTEND(readability-identifier-naming)
