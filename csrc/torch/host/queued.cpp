#include "torch/host/queued.h"

#include <ATen/core/Generator.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/zeros.h>

#include "torch/client/task.h"
#include "torch/device/graph.h"
#include "torch/host/meta.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/schema.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using Tensors = std::vector<at::Tensor>;

// For a device other than the CPU, their meta kernels give other results than the CPU's kernels do.
constexpr std::string_view kUnlikeTheirMeta[] = {
    "_embedding_bag",
    "_embedding_bag_forward_only",
};

Tensors tensors_in(const c10::IValue& value) {
  Tensors found;
  for_each_tensor(value, [&](const at::Tensor& tensor) { found.push_back(tensor); });
  return found;
}

bool is_plain(const at::Tensor& tensor) {
  return tensor.layout() == c10::kStrided && !tensor._is_zerotensor();
}

bool holds_only_tensors(const c10::IValue& value) {
  return value.isTensor() || value.isTensorList() || value.isNone();
}

// False if the call does more than fill tensors: it gives a number or a view, or changes a layout.
bool only_fills_tensors(const HostOperator& facts, c10::ArrayRef<c10::IValue> arguments,
                        const MetaCall& meta) {
  for (size_t position = 0; position < arguments.size(); ++position) {
    const Tensors given = tensors_in(arguments[position]);
    const Tensors after = tensors_in(meta.arguments[position]);
    for (size_t index = 0; index < given.size() && facts.roles[position] != Role::Out; ++index) {
      if (given[index].sizes() != after[index].sizes()) return false;
    }
  }
  return std::ranges::all_of(meta.results, holds_only_tensors);
}

// The program may change its CPU tensors before the task runs.
at::Tensor own_copy(const at::Tensor& tensor) {
  at::Tensor copy = tensor.detach().clone();
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
    copy.unsafeGetTensorImpl()->set_wrapped_number(true);
  }
  return copy;
}

void store(const Tensors& targets, const Tensors& computed) {
  for (size_t index = 0; index < std::min(targets.size(), computed.size()); ++index) {
    const at::Tensor& target = targets[index];
    TORCH_CHECK(target.sizes() == computed[index].sizes(), "A result has shape ",
                computed[index].sizes(), ", but PyTorch's meta kernel gave ", target.sizes());
    target.copy_(computed[index]);
  }
}

// Its tensors are the CPU's: copies, or aliases that own no device memory.
struct QueuedKernel {
  c10::OperatorHandle op;
  const HostOperator* facts;
  torch::jit::Stack arguments;
  std::vector<Tensors> results;  // By position. Empty for one that is an argument.
  Draw draw;

  RandomState random_state() const {
    if (!draw.is_captured()) return draw.state;
    return {static_cast<uint64_t>(draw.seed.item<int64_t>()),
            draw.offset.item<int64_t>() + draw.state.offset};
  }

  void operator()(const hostnpuTaskRun& /*run*/) const {
    torch::jit::Stack given = arguments;
    for (size_t position = 0; position < given.size(); ++position) {
      c10::IValue& value = given[position];
      if (value.isGenerator()) value = scratch_generator(random_state());
      if (facts->roles[position] != Role::Out) continue;
      // A kernel may resize an out= argument, but its device memory is fixed by now.
      value = map_tensors(value, [](const at::Tensor& out) {
        return at::empty_strided(out.sizes(), out.strides(), out.options());
      });
    }
    torch::jit::Stack stack = given;
    facts->run(op, c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
    for (size_t position = 0; position < given.size(); ++position) {
      if (facts->roles[position] != Role::Out) continue;
      store(tensors_in(arguments[position]), tensors_in(given[position]));
    }
    for (size_t position = 0; position < results.size(); ++position) {
      store(results[position], tensors_in(stack[position]));
    }
  }
};

// The argument that a result is, according to the schema.
std::optional<size_t> returned_argument(const c10::FunctionSchema& schema, size_t result) {
  const c10::AliasInfo* const alias = schema.returns()[result].alias_info();
  for (size_t position = 0; alias != nullptr && position < schema.arguments().size(); ++position) {
    const c10::AliasInfo* const own = schema.arguments()[position].alias_info();
    if (own != nullptr && own->beforeSets() == alias->beforeSets()) return position;
  }
  return std::nullopt;
}

// A capture cannot wait and run the kernel instead. So where there is no meta kernel, the CPU's
// runs on zeros. It also raises the error of a wrong call.
MetaCall rehearse(const c10::OperatorHandle& op, const HostOperator& facts,
                  const torch::jit::Stack& on_host, c10::ArrayRef<c10::IValue> arguments) {
  const auto blank = [](const at::Tensor& tensor) {
    if (tensor.is_cpu()) return own_copy(tensor);
    return at::zeros(tensor.sizes(), at::dtype(tensor.scalar_type()));
  };
  MetaCall call{on_host, {}};
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (tensors_in(arguments[position]).empty()) continue;
    call.arguments[position] = map_tensors(arguments[position], blank);
  }
  call.results = call.arguments;
  facts.run(op, c10::DispatchKeySet(c10::DispatchKey::CPU), call.results);
  return call;
}

void resize_like(const Tensors& outs, const Tensors& models) {
  for (size_t index = 0; index < outs.size(); ++index) {
    if (outs[index].sizes() == models[index].sizes()) continue;
    backend::resize(outs[index], models[index].sizes());
  }
}

}  // namespace

std::optional<MetaCall> predict(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
                                const torch::jit::Stack& on_host, aclrtStream stream) {
  const HostOperator& facts = HostOperator::of(op);
  const auto all_plain = [](const c10::IValue& value) {
    return std::ranges::all_of(tensors_in(value), is_plain);
  };
  if (!std::ranges::all_of(arguments, all_plain)) return std::nullopt;
  std::optional<MetaCall> meta;
  if (std::ranges::count(kUnlikeTheirMeta, base_name(op.operator_name())) == 0) {
    meta = call_meta(op, arguments);
  }
  if (!meta && is_capturing(stream)) meta = rehearse(op, facts, on_host, arguments);
  if (!meta || !std::ranges::all_of(meta->results, all_plain) ||
      !only_fills_tensors(facts, arguments, *meta)) {
    return std::nullopt;
  }
  return meta;
}

torch::jit::Stack queue_on_host(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
                                const torch::jit::Stack& on_host, const MetaCall& predicted,
                                const Draw& draw, c10::DeviceIndex device, aclrtStream stream) {
  const HostOperator& facts = HostOperator::of(op);
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (facts.roles[position] != Role::Out) continue;
    resize_like(tensors_in(arguments[position]), tensors_in(predicted.arguments[position]));
  }
  Aliases aliases(device);
  QueuedKernel body{op, &facts, on_host, {}, {draw.state}};
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (tensors_in(arguments[position]).empty()) continue;
    body.arguments[position] = map_tensors(arguments[position], [&](const at::Tensor& tensor) {
      return tensor.is_cpu() ? own_copy(tensor)
                             : aliases.to_host(tensor, facts.access(position, arguments));
    });
  }
  torch::jit::Stack results;
  for (size_t position = 0; position < predicted.results.size(); ++position) {
    Tensors& targets = body.results.emplace_back();
    if (const auto argument = returned_argument(op.schema(), position)) {
      results.push_back(arguments[*argument]);
      continue;
    }
    results.push_back(map_tensors(predicted.results[position], [&](const at::Tensor& like) {
      at::Tensor result =
          like.is_non_overlapping_and_dense() && !facts.gives_contiguous
              ? empty_strided(like.sizes(), like.strides(), like.scalar_type(), device)
              : empty(like.sizes(), like.scalar_type(), device);
      targets.push_back(aliases.to_host(result, HOSTNPU_ACCESS_WRITE));
      return result;
    }));
  }
  if (draw.is_captured()) {
    body.draw.seed = aliases.to_host(draw.seed, HOSTNPU_ACCESS_READ);
    body.draw.offset = aliases.to_host(draw.offset, HOSTNPU_ACCESS_READ);
  }
  aliases.fix_sizes();
  submit_task(op.operator_name().name.c_str(), aliases.operands(), std::move(body), stream);
  return results;
}

}  // namespace hostnpu::backend
