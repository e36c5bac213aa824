// The calls that are known to take a slow path on a card, and their findings under either adapter.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>

#include <optional>
#include <string_view>

namespace hostnpu::backend {

inline bool sorts_on_ai_cpu(std::string_view op, c10::ScalarType dtype) {
  return op == "aten::argsort" && (dtype == c10::kInt || dtype == c10::kLong);
}

inline constexpr const char* kSlowSort =
    "aten::argsort of int32 or int64 runs on the AI CPU of a card, not on its AI cores. Cast to "
    "float32 first, which is exact up to 2^24. (torch_npu's own warning)";

inline bool fused_attention_is_enabled() {
  const at::Context& context = at::globalContext();
  return context.userEnabledOverrideableSDP() || context.userEnabledFlashSDP() ||
         context.userEnabledMemEfficientSDP();
}

// For a call that has left the fused kernel.
inline const char* slow_attention(const std::optional<at::Tensor>& mask) {
  if (mask && mask->defined() && mask->is_floating_point()) {
    return "scaled_dot_product_attention leaves the fused kernel for a float mask, and keeps every "
           "score in memory. Pass a bool mask, or is_causal=True. (torch_npu)";
  }
  return "scaled_dot_product_attention leaves the fused kernel, and keeps every score in memory. "
         "That kernel needs 4 axes, float32 or a half type, one batch size, matching heads, and a "
         "head size up to 512, in float32 a multiple of 4. (torch_npu)";
}

}  // namespace hostnpu::backend
