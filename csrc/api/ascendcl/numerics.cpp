#include "hostnpu/numerics.h"

#include "api/arguments.h"
#include "api/ascendcl/operands.h"
#include "api/boundary.h"
#include "runtime/overflow.h"
#include "runtime/settings.h"
#include "runtime/value_log.h"

using namespace hostnpu;
using api::guarded;
using api::required;

aclError hostnpuUsesCardNumerics(bool* card) {
  return guarded(__func__, [&] { required(card, "card") = runtime::settings().card_numerics; });
}

aclError hostnpuSaturates(bool* saturates) {
  return guarded(__func__, [&] { required(saturates, "saturates") = runtime::saturates(); });
}

aclError hostnpuGetOverflowFlag(bool* overflowed) {
  return guarded(__func__, [&] { required(overflowed, "overflowed") = runtime::overflow_flag(); });
}

aclError hostnpuClearOverflowFlag() { return guarded(__func__, runtime::clear_overflow_flag); }

aclError hostnpuHandleOverflow(const char* name, const hostnpuOperand* operands, size_t count) {
  return guarded(__func__, [&] {
    api::check_not_null(name, "name");
    const std::vector<runtime::Operand> converted = api::to_operands(operands, count);
    std::vector<std::byte*> hosts;
    for (const runtime::Operand& operand : converted) {
      if (operand.bytes != 0) api::check_not_null(operand.address, "address");
      hosts.push_back(static_cast<std::byte*>(const_cast<void*>(operand.address)));
    }
    if (runtime::saturates()) runtime::handle_overflow(name, converted, hosts);
  });
}

aclError hostnpuStartValueLog(const char* path) {
  return guarded(__func__, [&] { runtime::start_value_log(&required(path, "path")); });
}
