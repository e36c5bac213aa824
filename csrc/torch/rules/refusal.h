// The error of an operator whose own check fails, as torch_npu words it.
#pragma once

#include <c10/util/Exception.h>

#include <string_view>

#include "torch/client/status.h"

namespace hostnpu::backend {

[[noreturn]] inline void refuse_argument(std::string_view op, std::string_view reason) {
  TORCH_CHECK(false, "call ", op, " failed, error code is 161002", error_line(ErrorCode::AclCall),
              "\nEZ1001: ", op, ": ", reason);
}

}  // namespace hostnpu::backend
