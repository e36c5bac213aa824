#include "torch/host/dry.h"

#include <algorithm>

#include "hostnpu/dry.h"
#include "torch/client/dtype.h"
#include "torch/client/status.h"
#include "torch/client/task.h"
#include "torch/host/assumed.h"
#include "torch/host/queued.h"
#include "torch/host/roles.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

// For an operand of a kernel that has to run only because nothing else tells its results' sizes.
constexpr size_t kLargestRehearsed = size_t{256} << 20;

bool has_only_small_tensors(const torch::jit::Stack& values) {
  bool small = true;
  for (const c10::IValue& value : values) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      small &= hostnpuIsSmall(to_acl(tensor.scalar_type()), tensor.numel());
    });
  }
  return small;
}

}  // namespace

std::optional<MetaCall> predict_in_dry_run(const c10::OperatorHandle& op,
                                           c10::ArrayRef<c10::IValue> arguments,
                                           const torch::jit::Stack& on_host,
                                           c10::ArrayRef<hostnpuOperand> operands,
                                           aclrtStream stream) {
  hostnpuKnowledge knowledge = HOSTNPU_VALUES_KNOWN;
  check(hostnpuForesee(operands.data(), operands.size(), &knowledge), "hostnpuForesee");
  const bool depends_on_values = HostOperator::of(op).depends_on_values(arguments);
  std::optional<MetaCall> predicted;
  if (!depends_on_values) {
    predicted = predict(op, arguments, on_host, stream);
  } else if (knowledge == HOSTNPU_VALUES_UNKNOWN) {
    await_turn(operands, stream);
    predicted = assume_results(op, arguments, on_host);
  }

  if (knowledge == HOSTNPU_VALUES_KNOWN) {
    // A direct call raises its errors at once, as in a real run.
    const bool is_small = predicted && has_only_small_tensors(predicted->results) &&
                          has_only_small_tensors(predicted->arguments);
    return is_small ? std::nullopt : predicted;
  }
  if (predicted) return predicted;

  TORCH_CHECK_NOT_IMPLEMENTED(
      std::ranges::all_of(operands,
                          [](const auto& each) { return each.bytes <= kLargestRehearsed; }),
      op.operator_name().name, ": a dry run cannot tell the sizes of its results. Either the ",
      "arguments are wrong, or it has no meta kernel; see torch.library.register_fake. "
      "Without one, each operand may have up to ",
      kLargestRehearsed >> 20, " MiB.");
  await_turn(operands, stream);
  check(hostnpuGuessValues(operands.data(), operands.size()), "hostnpuGuessValues");
  const bool counts_nonzeros = base_name(op.operator_name()).starts_with("_to_sparse");
  if (depends_on_values || counts_nonzeros) report_assumption(op, kPlaceholdersHold);
  return std::nullopt;
}

}  // namespace hostnpu::backend
