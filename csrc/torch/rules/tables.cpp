#include "torch/rules/tables.h"

#include <algorithm>

namespace hostnpu::backend {
namespace {

constexpr std::string_view kManual = "excluded by torch_npu's API tables";
constexpr std::string_view kDisabledTest = "recorded in torch_npu's list of disabled tests";
constexpr std::string_view kUnsignedReport = "reported in Ascend/pytorch issue 158";

constexpr Refusal kRefusals[] = {
    {"repeat_interleave", "f64", "", "reported in huggingface/diffusers issue 10428"},
    {"index", "c64 c128", "A2", "reported in huggingface/diffusers pull 12979"},
    {"gather", "c64 c128", "", "reported in vllm-project/vllm-omni pull 6571"},
    {"add", "u64", "", kUnsignedReport},
    {"sub", "u64", "", kUnsignedReport},
    {"div", "u64", "", kUnsignedReport},
    {"max", "f64", "", kDisabledTest, "dim"},
    {"addcmul", "i16", "", kDisabledTest},
    {"div", "c64", "", kDisabledTest},
    {"isclose", "c64", "", kDisabledTest},
    {"logaddexp", "f64", kListedChips, kManual},
    {"logaddexp2", "f64", kListedChips, kManual},
    {"soft_margin_loss", "f64 c64 c128", kListedChips, kManual},
    {"uniform", "b", kListedChips, kManual},  // And so rand_like.
    {"concat", "c64", "950", kManual},
    {"concatenate", "c64", "950", kManual},
    {"dist", "f64 c64 c128", "950", kManual},
    {"fft_ifftshift", "f64 c64 c128", "950", kManual},
    {"nan_to_num", "f64 c64 c128", "950", kManual},
    {"nansum", "b u8 i8 i16 i32 i64", "950", kManual},
    {"norm", "f64", "950", kManual},
    {"tanh", "f64", "950", kManual},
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
    "repeat_interleave", "isclose", "soft_margin_loss", "dist", "fft_ifftshift", "concat",
    "concatenate",
    // Native, although PyTorch builds them from operators that fall back.
    "linalg_cholesky", "inverse", "slogdet",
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

// The pages of Mul and InplaceFillScalar give their real lists, which those operators enforce.
constexpr std::string_view kPageDtypes = "b u8 i8 i16 i32 i64 f16 bf16 f32 f64 c64 c128";

constexpr DtypeList kAccepted[] = {
    {"mul", kPageDtypes}, {"fill", kPageDtypes}, {"index", "f64"},
    {"gather", "f64"},    {"normal", "f64"},     {"repeat_interleave", "u8 i8 bf16"},
};

}  // namespace

std::span<const Refusal> refusals() { return kRefusals; }

bool falls_back(std::string_view family) {
  return std::ranges::any_of(kFallbacks, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? family.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : family == pattern;
  });
}

bool is_whole_on_card(std::string_view family) {
  return std::ranges::count(kWholeOnCard, family) > 0;
}

bool has_documented_rank(std::string_view family) { return family == "mul" || family == "fill"; }

std::string_view listed_name(std::string_view family) {
  for (const auto& [kernel, api] : kListedNames) {
    if (kernel == family) return api;
  }
  return family;
}

std::span<const DtypeList> unlisted_but_accepted() { return kAccepted; }

}  // namespace hostnpu::backend
