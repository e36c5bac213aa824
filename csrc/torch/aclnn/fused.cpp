// Operators that aten has no name for. The torch_npu stand-in calls them as torch.ops.hostnpu.*,
// and brings their argument checks, shape functions and gradients.
#include <torch/library.h>

#include "aclnnop/aclnn_flash_attention_score.h"
#include "aclnnop/aclnn_flash_attention_score_grad.h"
#include "aclnnop/aclnn_rms_norm.h"
#include "aclnnop/aclnn_rms_norm_grad.h"
#include "aclnnop/aclnn_rotary_position_embedding.h"
#include "aclnnop/aclnn_swi_glu.h"
#include "torch/aclnn/dropout.h"
#include "torch/aclnn/launch.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

// Attention's operands are BNSD. Its two directions drop the same scores if their generators agree.
Tensor kept_scores(const Tensor& query, const Tensor& key, double keep_prob,
                   const std::optional<at::Generator>& generator) {
  if (keep_prob == 1) return {};
  return dropout_mask({query.size(0), query.size(1), query.size(2), key.size(2)}, 1 - keep_prob,
                      query.scalar_type(), query.device().index(), generator);
}

void attention(const Tensor& query, const Tensor& key, const Tensor& value,
               const OptionalTensor& pse, const OptionalTensor& mask, int64_t sparse_mode,
               int64_t pre_tokens, int64_t next_tokens, double scale, double keep_prob,
               const std::optional<at::Generator>& generator, const Tensor& max, const Tensor& sum,
               const Tensor& out) {
  launch(ACLNN(FlashAttentionScore), query, key, value, pse,
         kept_scores(query, key, keep_prob, generator), nullptr, mask, nullptr, scale, keep_prob,
         pre_tokens, next_tokens, query.size(1), "BNSD", 0, sparse_mode, max, sum, nullptr, out);
}

void attention_grad(const Tensor& query, const Tensor& key, const Tensor& value,
                    const OptionalTensor& pse, const OptionalTensor& mask, int64_t sparse_mode,
                    int64_t pre_tokens, int64_t next_tokens, double scale, double keep_prob,
                    const std::optional<at::Generator>& generator, const Tensor& max,
                    const Tensor& sum, const Tensor& out, const Tensor& dy, const Tensor& dq,
                    const Tensor& dk, const Tensor& dv, const OptionalTensor& dpse) {
  launch(ACLNN(FlashAttentionScoreGrad), query, key, value, dy, pse,
         kept_scores(query, key, keep_prob, generator), nullptr, mask, max, sum, nullptr, out,
         nullptr, scale, keep_prob, pre_tokens, next_tokens, query.size(1), "BNSD", 0, sparse_mode,
         dq, dk, dv, dpse);
}

void rms_norm(const Tensor& x, const Tensor& gamma, double epsilon, const Tensor& y,
              const Tensor& rstd) {
  launch(ACLNN(RmsNorm), x, gamma, epsilon, y, rstd);
}

void rms_norm_grad(const Tensor& dy, const Tensor& x, const Tensor& rstd, const Tensor& gamma,
                   const Tensor& dx, const Tensor& dgamma) {
  launch(ACLNN(RmsNormGrad), dy, x, rstd, gamma, dx, dgamma);
}

void swi_glu(const Tensor& x, int64_t dim, const Tensor& out) {
  launch(ACLNN(SwiGlu), x, dim, out);
}

void rotary_position_embedding(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode,
                               const Tensor& out) {
  launch(ACLNN(RotaryPositionEmbedding), x, cos, sin, mode, out);
}

TORCH_LIBRARY_FRAGMENT(hostnpu, library) {
  const auto define = [&](const std::string& schema, auto* kernel) {
    library.def(schema.c_str(), torch::dispatch(c10::DispatchKey::PrivateUse1, kernel));
  };
  const std::string problem =
      "Tensor query, Tensor key, Tensor value, Tensor? pse, Tensor? mask, int sparse_mode, "
      "int pre_tokens, int next_tokens, float scale, float keep_prob, Generator? generator, ";
  define("attention(" + problem + "Tensor(a!) max, Tensor(b!) sum, Tensor(c!) out) -> ()",
         attention);
  define("attention_grad(" + problem +
             "Tensor max, Tensor sum, Tensor out, Tensor dy, Tensor(a!) dq, Tensor(b!) dk, "
             "Tensor(c!) dv, Tensor(d!)? dpse) -> ()",
         attention_grad);
  define("rms_norm(Tensor x, Tensor gamma, float epsilon, Tensor(a!) y, Tensor(b!) rstd) -> ()",
         rms_norm);
  define(
      "rms_norm_grad(Tensor dy, Tensor x, Tensor rstd, Tensor gamma, Tensor(a!) dx, "
      "Tensor(b!) dgamma) -> ()",
      rms_norm_grad);
  define("swi_glu(Tensor x, int dim, Tensor(a!) out) -> ()", swi_glu);
  define(
      "rotary_position_embedding(Tensor x, Tensor cos, Tensor sin, int mode, Tensor(a!) out) -> ()",
      rotary_position_embedding);
}

}  // namespace
}  // namespace hostnpu::backend
