// The toolkit's version, and options that change nothing here.
#include <array>
#include <atomic>

#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "runtime/context.h"

using namespace hostnpu;
using api::guarded;
using api::required;

namespace {

constexpr int kSystemOptions = 16;
std::array<std::atomic<int64_t>, kSystemOptions> system_options{};

std::atomic<int64_t>& system_option(aclSysParamOpt opt) {
  api::check_range("opt", +opt, 0, kSystemOptions - 1);
  return system_options.at(opt);
}

}  // namespace

// The vendor's adapter chooses its operators by this. Under 9.0.0 it uses more of the older ones.
aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion* version) {
  // Without a message, which the adapter would not collect, and so would show with a later error.
  if (name == ACL_PKG_NAME_DRIVER) return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
  return guarded(__func__, [&] {
    api::check_range("name", name, ACL_PKG_NAME_CANN, ACL_PKG_NAME_OPP_KERNEL);
    required(version, "version") = {"9.0.0", "9", "0", "0", "", ""};
  });
}

aclError aclrtGetSysParamOpt(aclSysParamOpt opt, int64_t* value) {
  return guarded(__func__, [&] { required(value, "value") = system_option(opt); });
}

aclError aclrtSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return guarded(__func__, [&] { system_option(opt) = value; });
}

aclError aclrtCtxSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return guarded(__func__, [&] { system_option(opt) = value; });
}

aclError aclrtSetOpExecuteTimeOut(uint32_t /*timeout*/) { return ACL_SUCCESS; }

aclError aclrtSetOpWaitTimeout(uint32_t /*timeout*/) { return ACL_SUCCESS; }

aclError aclrtSetStreamOverflowSwitch(aclrtStream stream, uint32_t flag) {
  return guarded(__func__, [&] {
    api::check_range("flag", flag, 0U, 1U);
    runtime::find_stream(runtime::lock_runtime(), stream);
  });
}
