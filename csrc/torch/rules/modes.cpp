#include "torch/rules/modes.h"

#include <c10/core/impl/TorchDispatchModeTLS.h>

#include "torch/device/chip.h"
#include "torch/device/effects.h"
#include "torch/rules/refusal.h"

namespace hostnpu::backend {
namespace {

bool (*compiled_graph_probe)() = nullptr;

// A compiler runs a call on fake tensors several times. Only the run that records a graph counts.
bool only_infers_shapes() {
  using c10::impl::TorchDispatchModeKey;
  using c10::impl::TorchDispatchModeTLS;
  return TorchDispatchModeTLS::get_mode(TorchDispatchModeKey::FAKE) &&
         !TorchDispatchModeTLS::get_mode(TorchDispatchModeKey::PROXY);
}

}  // namespace

void report(hostnpuFindingKind kind, const std::string& message) {
  note_effect();
  if (only_infers_shapes()) return;
  check(hostnpuReportFinding(kind, message.c_str(), nullptr), "hostnpuReportFinding");
}

void refuse_on_card(std::string_view op, const std::string& reason) {
  if (!tolerate(c10::str(op, " fails on a card with 161002: ", reason))) {
    refuse_argument(op, reason);
  }
}

void refuse_rank(std::string_view op, std::string_view argument, int64_t rank) {
  refuse_on_card(op, c10::str(argument, " has ", rank, " axes, but a tensor cannot be larger than ",
                              kMaxOperatorRank, " dimensions on ", chip_info().soc,
                              ". Merge axes with a view first."));
}

bool tolerate(const std::string& finding) {
  if (chip_info().strict) return false;
  report(HOSTNPU_FINDING_CHIP, finding);
  return true;
}

void check_copy_rank(const at::Tensor& destination, const at::Tensor& source) {
  // A conversion is left to Cast, which refuses the rank in either mode.
  if (destination.dim() > kMaxOperatorRank && !InsideKernel::active() &&
      destination.scalar_type() == source.scalar_type()) {
    refuse_rank("aclnnInplaceCopy", "selfRef", destination.dim());
  }
}

void check_memory_format(const char* call, std::optional<c10::MemoryFormat> format) {
  if (!format || !is_channels_last(format) || InsideKernel::active()) return;
  const std::string reason =
      c10::str("torch_npu refuses the memory format ", *format, " in ", call,
               "(): it supports only contiguous_format and preserve_format, not channels_last.");
  TORCH_CHECK(tolerate(reason), reason, error_line(ErrorCode::OperatorUnsupported));
}

void set_compiled_graph_probe(bool (*probe)()) { compiled_graph_probe = probe; }

bool is_in_compiled_graph() { return compiled_graph_probe != nullptr && compiled_graph_probe(); }

}  // namespace hostnpu::backend
