// The foreach operators need no kernels: PyTorch's composite ones loop over single tensors.
#include <ATen/ops/_fused_adamw.h>

#include "aclnnop/aclnn_apply_adam_w.h"
#include "torch/aclnn/native.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;
using at::TensorList;

void fused_adamw(TensorList weights, TensorList grads, TensorList means, TensorList squares,
                 TensorList maxima, TensorList steps, double lr, double beta1, double beta2,
                 double weight_decay, double eps, bool amsgrad, bool maximize,
                 const std::optional<Tensor>& grad_scale, const std::optional<Tensor>& found_inf) {
  if (is_given(grad_scale) || is_given(found_inf)) throw NotNative();
  for (const TensorList list : {grads, means, squares, amsgrad ? maxima : weights, steps}) {
    TORCH_CHECK(list.size() == weights.size(), "_fused_adamw_ got ", weights.size(),
                " parameters, but another of its lists has ", list.size(), " tensors");
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    try {
      launch(ACLNN(ApplyAdamW), weights[i], means[i], squares[i], amsgrad ? maxima[i] : Tensor(),
             grads[i], steps[i], lr, beta1, beta2, weight_decay, eps, maximize);
    } catch (const NotNative&) {
      if (i == 0) throw;
      // The host route would step the earlier ones again, so it gets only the rest.
      return at::_fused_adamw_(weights.slice(i), grads.slice(i), means.slice(i), squares.slice(i),
                               amsgrad ? maxima.slice(i) : maxima, steps.slice(i), lr, beta1, beta2,
                               weight_decay, eps, amsgrad, maximize);
    }
  }
}

const Registration kOptimizers([] { native("_fused_adamw_", fused_adamw); });

}  // namespace
}  // namespace hostnpu::backend
