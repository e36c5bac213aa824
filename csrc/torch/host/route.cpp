#include "torch/host/route.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "torch/client/status.h"
#include "torch/client/task.h"
#include "torch/device/chip.h"
#include "torch/device/graph.h"
#include "torch/device/options.h"
#include "torch/device/streams.h"
#include "torch/device/sync_debug.h"
#include "torch/host/capacity.h"
#include "torch/host/dry.h"
#include "torch/host/queued.h"
#include "torch/host/reach.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/refusal.h"

namespace hostnpu::backend {
namespace {

using c10::DispatchKey;
using torch::jit::Stack;

// The device's call has been through these already, so the CPU kernel's own calls skip them.
constexpr c10::DispatchKeySet kKeysAboveKernels =
    c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;

// The CPU could compute in bfloat16, but that would hide what the chip cannot do.
void refuse_bfloat16(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments) {
  for (size_t position = 0; position < arguments.size(); ++position) {
    const std::string& name = op.schema().arguments()[position].name();
    const c10::IValue& value = arguments[position];
    bool found = name == "dtype" && value.isInt() && value.toScalarType() == c10::kBFloat16;
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      found |= tensor.is_privateuseone() && tensor.scalar_type() == c10::kBFloat16;
    });
    if (found) {
      refuse_argument(op.operator_name().name,
                      c10::str(name, " is DT_BFLOAT16, in which ", chip_info().soc,
                               " cannot compute. Use DT_FLOAT16 or DT_FLOAT."));
    }
  }
}

}  // namespace

c10::DispatchKey cpu_key(c10::DispatchKeySet keys) {
  if (keys.has(DispatchKey::SparseCsrPrivateUse1)) return DispatchKey::SparseCsrCPU;
  return keys.has(DispatchKey::SparsePrivateUse1) ? DispatchKey::SparseCPU : DispatchKey::CPU;
}

void run_on_host(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::DeviceIndex device,
                 Stack* stack) {
  const HostOperator& facts = HostOperator::of(op);
  const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, facts.roles.size());
  if (facts.is_launch && !chip_has_dtype(ACL_BF16)) refuse_bfloat16(op, arguments);

  const c10::impl::ExcludeDispatchKeyGuard below_autograd(kKeysAboveKernels);
  Aliases aliases(device);
  Draw draw;
  Stack results = facts.host_arguments(arguments, device, aliases, draw);

  const bool waits = facts.waits(arguments);
  aclrtStream stream = current_stream(device);
  const char* const name = op.operator_name().name.c_str();
  const auto finish = [&](Stack& values) {
    if (facts.is_launch) {
      finish_launch(stream, name);
      if (waits) (facts.is_fallback() ? synchronize_unseen : synchronize)(stream);
    }
    torch::jit::drop(*stack, arguments.size());
    std::move(values.begin(), values.end(), std::back_inserter(*stack));
  };
  const auto queue = [&](const MetaCall& predicted) {
    Stack queued = queue_on_host(op, arguments, results, predicted, draw, device, stream);
    finish(queued);
  };
  if (facts.is_launch && options().dry) {
    const auto predicted = predict_in_dry_run(op, arguments, results, aliases.operands(), stream);
    if (predicted) return queue(*predicted);
  }
  // Without a hold, the operands make no difference to whether the kernel can run now.
  const auto held = hostnpuAnyHold() ? aliases.operands() : decltype(aliases.operands())();
  if (facts.is_launch && would_wait(held, stream)) {
    if (!waits) {
      if (const auto predicted = predict(op, arguments, results, stream)) return queue(*predicted);
      TORCH_CHECK_NOT_IMPLEMENTED(!is_capturing(stream), name,
                                  ": hostnpu cannot capture this call. A card may be able to.");
    }
    await_turn(held, stream);
  }
  const Reach reach(op, arguments, results);
  {
    const CapacityWatch watch(op, arguments, device);
    facts.run(op, c10::DispatchKeySet(cpu_key(keys)), results, facts.is_fallback());
  }
  aliases.write_back();
  for (c10::IValue& result : results) {
    result = map_tensors(result, [&](const at::Tensor& host) { return aliases.to_device(host); });
  }

  if (facts.is_launch) reach.declare(name, aliases.operands(), stream);
  finish(results);
}

}  // namespace hostnpu::backend
