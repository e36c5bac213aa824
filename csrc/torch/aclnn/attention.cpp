// scaled_dot_product_attention on the fused operators, where torch_npu would use them. Other calls,
// and all on a chip without those operators, take PyTorch's decomposition.
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>

#include <cmath>

#include "aclnnop/aclnn_flash_attention_score.h"
#include "aclnnop/aclnn_flash_attention_score_grad.h"
#include "torch/aclnn/dropout.h"
#include "torch/aclnn/native.h"
#include "torch/client/slow_paths.h"
#include "torch/rules/modes.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;

constexpr int64_t kLargestFusedHead = 512;
constexpr int64_t kUnboundedWindow = 2147483647;
constexpr int64_t kStatisticRepeats = 8;

// The fused operator has neither a forward derivative nor a batching rule.
bool is_fusable(const Tensor& tensor, const Tensor& query) {
  const c10::DispatchKeySet transforms(
      {c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchGradWrapper});
  if (tensor.is_nested() || tensor.dim() != 4 || tensor.key_set().has_any(transforms) ||
      tensor._fw_grad(/*level=*/0).defined()) {
    return false;
  }
  const c10::SymInt size = tensor.sym_size(3);
  return tensor.sym_numel() > 0 && tensor.sym_size(0) == query.sym_size(0) &&
         size <= kLargestFusedHead && (tensor.scalar_type() != c10::kFloat || size % 4 == 0);
}

int64_t choose_backend(const Tensor& query, const Tensor& key, const Tensor& value,
                       const std::optional<Tensor>& mask, double dropout_p, bool /*is_causal*/,
                       std::optional<double> scale, bool enable_gqa) {
  const c10::ScalarType dtype = query.scalar_type();
  const auto heads_fit = [&] {
    const c10::SymInt heads = key.sym_size(1);
    return value.sym_size(1) == heads &&
           (enable_gqa ? query.sym_size(1) % heads == 0 : query.sym_size(1) == heads);
  };
  const bool available = chip_has("aclnnFlashAttentionScore") && fused_attention_is_enabled();
  const bool fused =
      available && (dtype == c10::kFloat || dtype == c10::kHalf || dtype == c10::kBFloat16) &&
      is_fusable(query, query) && is_fusable(key, query) && is_fusable(value, query) &&
      heads_fit() && dropout_p < 1 && scale.value_or(1) > 0 &&
      (!mask || (mask->scalar_type() == c10::kBool && mask->dim() <= 4 &&
                 !mask->key_set().has(c10::DispatchKey::FuncTorchBatched)));
  if (available && !fused) report(HOSTNPU_FINDING_SLOW, slow_attention(mask));
  return static_cast<int64_t>(fused ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

// What the two directions pass alike.
struct SharedArguments {
  SharedArguments(const Tensor& query, const std::optional<Tensor>& bias, bool is_causal,
                  std::optional<double> given_scale)
      : scale(given_scale.value_or(1 / std::sqrt(static_cast<double>(query.size(3))))),
        next_tokens(is_causal ? 0 : kUnboundedWindow),
        sparse_mode(is_causal ? 2 : 0) {
    // PyTorch adds its bias after scaling, and the operator before.
    if (bias && bias->defined()) pse = bias->div(scale);
    // The causal mode wants a mask of this shape, and never reads it.
    if (is_causal)
      triangle = empty_strided({2048, 2048}, {0, 0}, c10::kBool, query.device().index());
  }

  double scale;
  int64_t next_tokens;
  int64_t sparse_mode;
  Tensor pse;
  Tensor triangle;
};

Tensor repeated(const Tensor& statistic) {
  return statistic.unsqueeze(3).expand({-1, -1, -1, kStatisticRepeats});
}

// The mask of dropout reaches the backward pass in the place of the seed.
auto attention(const Tensor& query, const Tensor& key, const Tensor& value,
               const std::optional<Tensor>& bias, double dropout_p, bool is_causal,
               bool /*return_debug_mask*/, std::optional<double> scale) {
  const c10::DeviceIndex device = query.device().index();
  const c10::ScalarType dtype = query.scalar_type();
  const int64_t batch = query.size(0);
  const int64_t heads = query.size(1);
  const int64_t length = query.size(2);
  const SharedArguments shared(query, bias, is_causal, scale);
  const Tensor nothing = empty({0}, dtype, device);
  const Tensor kept =
      dropout_p > 0 ? dropout_mask({batch, heads, length, key.size(2)}, dropout_p, dtype, device)
                    : empty({0}, c10::kByte, device);
  const Tensor out = empty({batch, heads, length, value.size(3)}, dtype, device);
  const Tensor max = empty({batch, heads, length}, c10::kFloat, device);
  const Tensor sum = empty({batch, heads, length}, c10::kFloat, device);
  launch(ACLNN(FlashAttentionScore), query, key, value, shared.pse, kept, nullptr, shared.triangle,
         nullptr, shared.scale, 1 - dropout_p, kUnboundedWindow, shared.next_tokens, heads, "BNSD",
         0, shared.sparse_mode, repeated(max), repeated(sum), nothing, out);
  return std::tuple(out, sum.log_().add_(max), Tensor(), Tensor(), length, key.size(2), kept,
                    empty({0}, c10::kLong, device), Tensor());
}

std::tuple<Tensor, Tensor, Tensor, Tensor> attention_backward(
    const Tensor& grad, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& bias, std::array<bool, 4> wanted, const Tensor& out, const Tensor& logsumexp,
    const Tensor& /*cum_seq_q*/, const Tensor& /*cum_seq_k*/, int64_t /*max_q*/, int64_t /*max_k*/,
    double dropout_p, bool is_causal, const Tensor& kept, const Tensor& /*offset*/,
    std::optional<double> scale) {
  TORCH_CHECK_NOT_IMPLEMENTED(!wanted[3] || !bias.defined(),
                              "Fused attention has no gradient for its bias.");
  const SharedArguments shared(query, bias, is_causal, scale);
  // With the whole log-sum-exp as a row's maximum, its sum is 1.
  const Tensor ones = empty({}, c10::kFloat, query.device().index()).fill_(1).expand_as(logsumexp);
  const Tensor of_query = empty(query.sizes(), query.scalar_type(), query.device().index());
  const Tensor of_key = empty(key.sizes(), key.scalar_type(), key.device().index());
  const Tensor of_value = empty(value.sizes(), value.scalar_type(), value.device().index());
  launch(ACLNN(FlashAttentionScoreGrad), query, key, value, grad, shared.pse, kept, nullptr,
         shared.triangle, repeated(logsumexp), repeated(ones), nullptr, out, nullptr, shared.scale,
         1 - dropout_p, kUnboundedWindow, shared.next_tokens, query.size(1), "BNSD", 0,
         shared.sparse_mode, of_query, of_key, of_value, nullptr);
  return {of_query, of_key, of_value, Tensor()};
}

const Registration kAttention([] {
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_backend);
  native("_scaled_dot_product_fused_attention_overrideable", attention);
  native("_scaled_dot_product_fused_attention_overrideable_backward", attention_backward);
});

}  // namespace
}  // namespace hostnpu::backend
