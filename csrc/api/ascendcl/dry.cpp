// What a client needs to follow a dry run with its own code.

#include "hostnpu/dry.h"

#include "api/ascendcl/operands.h"
#include "api/boundary.h"
#include "runtime/dry.h"

using namespace hostnpu;
using api::guarded;
using api::required;
using api::to_operands;

aclError hostnpuIsDryRun(bool* dry) {
  return guarded(__func__, [&] { required(dry, "dry") = runtime::settings().dry; });
}

bool hostnpuIsSmall(aclDataType dtype, int64_t count) {
  return runtime::is_small(static_cast<DType>(dtype), count);
}

aclError hostnpuForesee(const hostnpuOperand* operands, size_t count, hostnpuKnowledge* knowledge) {
  return guarded(__func__, [&] {
    hostnpuKnowledge& result = required(knowledge, "knowledge");
    const std::vector<runtime::Operand> converted = to_operands(operands, count);
    result = static_cast<hostnpuKnowledge>(runtime::foresee(runtime::lock_runtime(), converted));
  });
}

aclError hostnpuGuessValues(const hostnpuOperand* operands, size_t count) {
  return guarded(__func__, [&] {
    const std::vector<runtime::Operand> converted = to_operands(operands, count);
    runtime::guess_values(runtime::lock_runtime(), converted);
  });
}

const hostnpuSourceLine* hostnpuCurrentSourceLine() { return runtime::client().source_line(); }

aclError hostnpuReportPlaceholder() {
  return guarded(__func__, [] { runtime::report_placeholder(runtime::client().source_line()); });
}
