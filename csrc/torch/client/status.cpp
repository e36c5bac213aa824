#include "torch/client/status.h"

#include <c10/util/Exception.h>
#include <c10/util/env.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "hostnpu/hostnpu.h"

namespace hostnpu::backend {
namespace {

constexpr int kCodesPerModule = 1000;
constexpr std::array kModules{" PTA ", " OPS ", " DIST "};

const char* describe(ErrorCode code) {
  switch (static_cast<ErrorCode>(static_cast<int>(code) % kCodesPerModule)) {
    case ErrorCode::Parameter:
      return "invalid parameter";
    case ErrorCode::Type:
      return "invalid type";
    case ErrorCode::Value:
      return "invalid value";
    case ErrorCode::Unsupported:
      return "feature not supported";
    default:
      return "call acl api failed";
  }
}

int acl_device() {
  int32_t device = -1;
  if (aclrtGetDevice(&device) == ACL_SUCCESS) return device;
  aclGetRecentErrMsg();  // Or this failure would show up in the next error.
  return -1;
}

}  // namespace

std::string error_line(ErrorCode code) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  const int number = static_cast<int>(code);
  std::ostringstream line;
  line << "\n[ERROR] " << std::put_time(&local, "%Y-%m-%d-%H:%M:%S") << " (PID:" << getpid()
       << ", Device:" << acl_device() << ", RankID:" << c10::utils::get_env("RANK").value_or("-1")
       << ") ERR" << std::setw(5) << std::setfill('0') << number
       << kModules.at(number / kCodesPerModule) << describe(code);
  return line.str();
}

std::string message_of(const std::exception& error) {
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  return own == nullptr ? error.what() : own->what_without_backtrace();
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& caught) {
    return message_of(caught);
  }
}

void throw_status(aclError status, const char* call) {
  const char* recent = aclGetRecentErrMsg();
  const std::string reason = recent == nullptr ? "" : std::string("\n") + recent;
  const std::string message = c10::str("call ", call, " failed, error code is ", status, reason,
                                       error_line(ErrorCode::AclCall));
  if (status == ACL_ERROR_RT_VECTOR_CORE_EXCEPTION) throw KernelFault(message);
  TORCH_CHECK_WITH(DistBackendError, status != HOSTNPU_ERROR_COMMUNICATION, message);
  TORCH_CHECK(false, message);
}

}  // namespace hostnpu::backend
