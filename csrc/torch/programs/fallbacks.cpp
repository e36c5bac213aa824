#include "torch/programs/fallbacks.h"

#include <ATen/record_function.h>

#include <string>

#include "hostnpu/hostnpu.h"
#include "torch/client/fallback.h"

namespace hostnpu::programs {
namespace {

// PyTorch's CPU fallback starts by calling aten::_to_cpu, which nothing else does. So the operator
// that was entered just before is the one that falls back.
std::unique_ptr<at::ObserverContext> note_operator(const at::RecordFunction& call) {
  thread_local std::string previous;
  const std::string_view name = call.name();
  if (name != "aten::_to_cpu") {
    previous = name;
    return nullptr;
  }
  if (!previous.empty()) {
    hostnpuReportFinding(HOSTNPU_FINDING_FALLBACK, backend::fallback_finding(previous).c_str(),
                         nullptr);
  }
  previous.clear();
  return nullptr;
}

}  // namespace

void report_adapter_fallbacks() {
  at::addGlobalCallback(
      at::RecordFunctionCallback(note_operator).scopes({at::RecordScope::FUNCTION}));
}

}  // namespace hostnpu::programs
