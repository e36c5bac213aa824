// Operators that aten has no name for. The torch_npu stand-in calls them as torch.ops.hostnpu.*,
// and brings their argument checks, shape functions and gradients.
#include <torch/library.h>

#include "aclnnop/aclnn_rms_norm.h"
#include "aclnnop/aclnn_rms_norm_grad.h"
#include "aclnnop/aclnn_rotary_position_embedding.h"
#include "aclnnop/aclnn_swi_glu.h"
#include "torch/aclnn/launch.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;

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
  const auto define = [&](const char* schema, auto* kernel) {
    library.def(schema, torch::dispatch(c10::DispatchKey::PrivateUse1, kernel));
  };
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
