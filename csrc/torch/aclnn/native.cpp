#include "torch/aclnn/native.h"

#include <ATen/ops/_softmax_backward_data_ops.h>
#include <ATen/ops/_softmax_ops.h>
#include <ATen/ops/add_ops.h>
#include <ATen/ops/addcmul_ops.h>
#include <ATen/ops/addmm_ops.h>
#include <ATen/ops/argmax_ops.h>
#include <ATen/ops/clamp_ops.h>
#include <ATen/ops/embedding_ops.h>
#include <ATen/ops/gather_ops.h>
#include <ATen/ops/gelu_ops.h>
#include <ATen/ops/mul_ops.h>
#include <ATen/ops/native_layer_norm_ops.h>
#include <ATen/ops/neg_ops.h>
#include <ATen/ops/sum_ops.h>
#include <ATen/ops/where_ops.h>
#include <torch/library.h>

#include "torch/aclnn/borrowed.h"
#include "torch/aclnn/gated_kernel.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

template <class Result, class... Parameters>
torch::CppFunction unboxed_entry(const std::shared_ptr<GatedKernel>& kernel,
                                 Result (* /*signature*/)(Parameters...)) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the operator's signature.
  return torch::CppFunction([kernel](c10::DispatchKeySet keys, Parameters... given) -> Result {
    const Borrowed arguments(given...);
    if constexpr (std::is_reference_v<Result>) {
      kernel->call(keys, arguments.values(), Wanted::Nothing);
      return std::get<0>(std::tie(given...));
    } else {
      Results results = kernel->call(keys, arguments.values(), Wanted::Results);
      if constexpr (std::is_same_v<Result, at::Tensor>) {
        return std::move(results.front()).toTensor();
      } else {
        return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
          return Result(std::move(results[kIndex]).toTensor()...);
        }(std::make_index_sequence<std::tuple_size_v<Result>>());
      }
    }
  });
}

// PyTorch derives an operator's C++ signature from these.
bool have_same_types(const c10::FunctionSchema& a, const c10::FunctionSchema& b) {
  const auto same = [](const c10::Argument& x, const c10::Argument& y) {
    return *x.real_type() == *y.real_type() && is_written(x) == is_written(y) &&
           x.is_out() == y.is_out();
  };
  return std::ranges::equal(a.arguments(), b.arguments(), same) &&
         std::ranges::equal(a.returns(), b.returns(), same);
}

// An operator that has the types of one of `Models` is called unboxed, and so borrows its tensors.
template <class Model, class... Models>
torch::CppFunction entry_for(const c10::OperatorHandle& op, std::unique_ptr<GatedKernel> kernel) {
  static const c10::OperatorHandle model =
      c10::Dispatcher::singleton().findSchemaOrThrow(Model::name, Model::overload_name);
  if (have_same_types(op.schema(), model.schema())) {
    return unboxed_entry(std::move(kernel), static_cast<typename Model::schema*>(nullptr));
  }
  if constexpr (sizeof...(Models) > 0) {
    return entry_for<Models...>(op, std::move(kernel));
  } else {
    return torch::CppFunction::makeFromBoxedFunctor(std::move(kernel));
  }
}

namespace aten = at::_ops;

// The signatures that are frequent in models. Each one costs time to compile.
constexpr auto kEntryFor =
    &entry_for<aten::neg, aten::neg_, aten::mul_Tensor, aten::mul__Tensor, aten::mul_Scalar,
               aten::mul__Scalar, aten::add_Tensor, aten::add__Tensor, aten::where_self,
               aten::addcmul_, aten::addmm, aten::clamp, aten::gelu, aten::_softmax,
               aten::_softmax_backward_data, aten::sum_dim_IntList, aten::argmax, aten::gather,
               aten::embedding, aten::native_layer_norm>;

}  // namespace

void register_kernel(const char* name, NativeKernel kernel) {
  // Never destroyed, so that the kernels still serve threads that run during exit.
  static auto* const library = new torch::Library(
      torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  const c10::OperatorName full = torch::jit::parseName(c10::str("aten::", name));
  const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow(full.name.c_str(), full.overload_name.c_str());
  library->impl(name, kEntryFor(op, std::make_unique<GatedKernel>(op, std::move(kernel))));
}

}  // namespace hostnpu::backend
