#include "torch/rules/tables.h"

#include <algorithm>

#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

constexpr DtypeList kExcludedComposites[] = {
    {"concat concatenate", "complex64"},
    {"dist fft_ifftshift", "float64 complex64 complex128"},
};

// Inferred: PyTorch has a CPU kernel for these and torch_npu registers none. A star ends a prefix.
// clang-format off
constexpr std::string_view kFallbacks[] = {
    "_linalg_det", "_linalg_slogdet", "_linalg_eigh", "linalg_eig", "_linalg_solve_ex",
    "linalg_inv_ex", "linalg_cholesky_ex", "linalg_lstsq", "linalg_lu*", "linalg_matrix_exp",
    "cholesky_inverse", "geqrf",
    "lgamma", "digamma", "polygamma", "i0", "igamma", "hypot", "copysign", "nextafter", "frexp",
    "fmax", "fmin", "heaviside", "lcm", "_logcumsumexp", "mode", "histogram", "index_reduce",
    "segment_reduce", "special_*",
    "poisson", "binomial", "cauchy", "geometric", "log_normal", "_standard_gamma",
    "_sample_dirichlet",
    "huber_loss", "multi_margin_loss", "fractional_max_pool*", "_weight_norm_interface",
    "_transformer_encoder_layer_fwd", "_embedding_bag_backward", "_fused_adam", "_assert_async",
    "_int_mm",
};

constexpr std::string_view kWholeOnCard[] = {
    // Refused by name.
    "repeat_interleave", "soft_margin_loss", "dist", "fft_ifftshift", "concat",
    "concatenate",
    // Native, although PyTorch builds them from operators that fall back.
    "linalg_cholesky", "inverse", "slogdet",
    // PyTorch's parts would refuse a rank in either mode.
    "isclose",
    // PyTorch copies through a view of twice the rank.
    "repeat",
};
// clang-format on

constexpr std::pair<std::string_view, std::string_view> kListedNames[] = {
    {"_softmax", "softmax"},
    {"_log_softmax", "log_softmax"},
    {"nll_loss_forward", "nll_loss"},
    {"native_batch_norm", "batch_norm"},
    {"native_group_norm", "group_norm"},
    {"native_layer_norm", "layer_norm"},
};

constexpr DtypeList kAccepted[] = {
    // The pages of Mul and InplaceFillScalar give their real lists, which those operators enforce.
    {"mul fill",
     "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"},
    {"index gather normal", "float64"},
    {"repeat_interleave", "uint8 int8 bfloat16"},
};

}  // namespace

std::span<const DtypeList> excluded_composites() { return kExcludedComposites; }

bool falls_back(std::string_view base) { return is_among(kFallbacks, base); }

bool is_whole_on_card(std::string_view base) { return std::ranges::count(kWholeOnCard, base) > 0; }

bool has_documented_rank(std::string_view base) { return base == "mul" || base == "fill"; }

std::string_view listed_name(std::string_view base) {
  for (const auto& [kernel, api] : kListedNames) {
    if (kernel == base) return api;
  }
  return base;
}

std::span<const DtypeList> unlisted_but_accepted() { return kAccepted; }

}  // namespace hostnpu::backend
