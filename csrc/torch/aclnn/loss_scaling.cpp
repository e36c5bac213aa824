#include "aclnnop/aclnn_amp_update_scale.h"
#include "aclnnop/aclnn_foreach_non_finite_check_and_unscale.h"
#include "torch/aclnn/native.h"

namespace hostnpu::backend {
namespace {

using at::Tensor;

void check_and_unscale(at::TensorList grads, const Tensor& found_inf, const Tensor& inv_scale) {
  launch(ACLNN(ForeachNonFiniteCheckAndUnscale), grads, found_inf, inv_scale);
}

Tensor update_scale(const Tensor& scale, const Tensor& growth_tracker, const Tensor& found_inf,
                    double growth_factor, double backoff_factor, int64_t growth_interval) {
  launch(ACLNN(AmpUpdateScale), scale, growth_tracker, found_inf, growth_factor, backoff_factor,
         growth_interval, scale, growth_tracker);
  return scale;
}

const Registration kLossScaling([] {
  native("_amp_foreach_non_finite_check_and_unscale_", check_and_unscale);
  native("_amp_update_scale_", update_scale);
});

}  // namespace
}  // namespace hostnpu::backend
