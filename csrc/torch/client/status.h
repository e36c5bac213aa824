// Turns statuses of the C API into exceptions, in the shape that torch_npu gives them.
#pragma once

#include <c10/util/Exception.h>

#include <string>

#include "acl/acl_base.h"

namespace hostnpu::backend {

// The digits of the vendor's "ERRmmccc": the module, then the kind of error.
enum class ErrorCode {
  Parameter = 1,
  Type = 2,
  Value = 3,
  Unsupported = 7,
  AclCall = 100,
  OperatorParameter = 1001,
  OperatorType = 1002,
  OperatorValue = 1003,
  OperatorUnsupported = 1007,
  DistributedParameter = 2001,
  DistributedType = 2002,
  DistributedUnsupported = 2007,
};

// The line that ends the vendor's messages, with a newline before it.
std::string error_line(ErrorCode code);

// A task failed while it ran.
class KernelFault : public c10::Error {
 public:
  explicit KernelFault(const std::string& message) : c10::Error(message) {}
};

// Without the C++ backtrace.
std::string message_of(const std::exception& error);
std::string message_of(const std::exception_ptr& error);

// Throws a c10::Error with the status and this thread's recent error message.
[[noreturn]] void throw_status(aclError status, const char* call);

inline void check(aclError status, const char* call) {
  if (status != ACL_SUCCESS) [[unlikely]] {
    throw_status(status, call);
  }
}

}  // namespace hostnpu::backend
