// Initialisation, recent errors and the small utilities.
#include "runtime/process.h"

#include <filesystem>
#include <fstream>
#include <optional>

#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "base/dtype.h"
#include "base/float16.h"
#include "runtime/context.h"
#include "runtime/recent_errors.h"
#include "runtime/recording.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

aclError last_error(const char* function, aclrtLastErrLevel level, Status (*read)()) {
  if (level == ACL_RT_THREAD_LEVEL) return static_cast<aclError>(read());
  return guarded(function, [&] {
    fail(Status::InvalidParam, "level is ", +level, "; it must be ACL_RT_THREAD_LEVEL");
  });
}

// The one setting of the JSON file that means anything here: "default_device": "0".
std::optional<int> default_device_in(const char* path) {
  if (path == nullptr || !std::filesystem::is_regular_file(path)) return std::nullopt;
  std::ifstream file(path);
  std::string token;
  while (std::getline(file, token, '"')) {
    if (token != "default_device") continue;
    int device = 0;
    if (std::getline(file, token, '"') >> device) return device;
    fail(Status::InvalidParam, "default_device in ", path, " must be a number in quotes");
  }
  return std::nullopt;
}

}  // namespace

aclError aclInit(const char* configPath) {
  return guarded(__func__, [&] {
    if (const std::optional<int> device = default_device_in(configPath)) {
      runtime::set_default_device(*device);
    }
    runtime::start_recording();
    if (runtime::add_reference() > 1) {
      fail(Status::RepeatInitialize, "the runtime is already initialised, and stays usable");
    }
  });
}

aclError aclFinalize() { return guarded(__func__, runtime::finalize); }

aclError aclFinalizeReference(uint64_t* refCount) {
  return guarded(__func__, [&] {
    const uint64_t left = runtime::drop_reference();
    if (refCount != nullptr) *refCount = left;
  });
}

aclError aclrtGetVersion(int32_t* majorVersion, int32_t* minorVersion, int32_t* patchVersion) {
  return guarded(__func__, [&] {
    int32_t& major = required(majorVersion, "majorVersion");
    int32_t& minor = required(minorVersion, "minorVersion");
    required(patchVersion, "patchVersion") = ACL_PATCH_VERSION;
    minor = ACL_MINOR_VERSION;
    major = ACL_MAJOR_VERSION;
  });
}

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return guarded(__func__, [&] { required(runMode, "runMode") = ACL_HOST; });
}

const char* aclGetRecentErrMsg() { return runtime::take_recent_messages(); }

aclError aclrtGetLastError(aclrtLastErrLevel level) {
  return last_error(__func__, level, runtime::take_last_status);
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel level) {
  return last_error(__func__, level, runtime::peek_last_status);
}

float aclFloat16ToFloat(aclFloat16 value) { return float16_to_float(value); }

aclFloat16 aclFloatToFloat16(float value) { return float_to_float16(value); }

size_t aclDataTypeSize(aclDataType dataType) { return size_of(static_cast<DType>(dataType)); }
