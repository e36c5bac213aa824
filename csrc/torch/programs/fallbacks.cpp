#include "torch/programs/fallbacks.h"

#include <ATen/record_function.h>

#include <string>
#include <utility>

#include "hostnpu/hostnpu.h"
#include "torch/client/fallback.h"
#include "torch/client/slow_paths.h"

namespace hostnpu::programs {
namespace {

// The adapter's attention calls PyTorch's decomposition if it leaves the fused kernel. By then a
// bool mask has become a float one, so the finding is chosen at the outer call.
void note_slow_path(std::string_view name, c10::ArrayRef<const c10::IValue> inputs) {
  thread_local const char* if_decomposed = nullptr;
  if (inputs.empty() || !inputs[0].isTensor()) return;
  const at::Tensor& first = inputs[0].toTensor();
  if (!first.defined() || !first.is_privateuseone()) return;
  const char* finding = nullptr;
  if (backend::sorts_on_ai_cpu(name, first.scalar_type())) {
    finding = backend::kSlowSort;
  } else if (name == "aten::scaled_dot_product_attention" && inputs.size() > 3) {
    if_decomposed = backend::fused_attention_is_enabled()
                        ? backend::slow_attention(inputs[3].toOptional<at::Tensor>())
                        : nullptr;
  } else if (name == "aten::_scaled_dot_product_attention_math") {
    finding = std::exchange(if_decomposed, nullptr);
  }
  if (finding != nullptr) hostnpuReportFinding(HOSTNPU_FINDING_SLOW, finding, nullptr);
}

// PyTorch's CPU fallback starts by calling aten::_to_cpu, which nothing else does. So the operator
// that was entered just before is the one that falls back.
std::unique_ptr<at::ObserverContext> note_operator(const at::RecordFunction& call) {
  thread_local std::string previous;
  const std::string_view name = call.name();
  note_slow_path(name, call.inputs());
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
  at::addGlobalCallback(at::RecordFunctionCallback(note_operator)
                            .needsInputs(true)
                            .scopes({at::RecordScope::FUNCTION}));
}

}  // namespace hostnpu::programs
