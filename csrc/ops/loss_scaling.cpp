#include "kernels/loss_scaling.h"

#include <cmath>

#include "ops/checks.h"
#include "ops/loss_scaling.plans.h"

namespace hostnpu::ops {

Plan foreach_non_finite_check_and_unscale(const TensorList& grads, const Tensor& found_inf,
                                          const Tensor& inv_scale) {
  require_one_element(found_inf);
  require_one_element(inv_scale);
  Plan plan;
  for (const Tensor& grad : grads) {
    const Tensor values = plan.contiguous_in_place(grad, grad.dtype);
    plan.then([=](const Memory& memory) {
      if (kernels::unscale(memory(values), *memory(inv_scale).as<float>())) {
        *memory(found_inf).as<float>() = 1;
      }
    });
  }
  return plan;
}

Plan amp_update_scale(const Tensor& scale, const Tensor& growth_tracker, const Tensor& found_inf,
                      double growth_factor, double backoff_factor, int64_t growth_interval,
                      const Tensor& scale_out, const Tensor& growth_tracker_out) {
  for (const Tensor* one : {&scale, &growth_tracker, &found_inf, &scale_out, &growth_tracker_out}) {
    require_one_element(*one);
  }
  return Plan([=](const Memory& memory) {
    float value = *memory(scale).as<float>();
    int64_t good_steps = int64_t{*memory(growth_tracker).as<int32_t>()} + 1;
    if (*memory(found_inf).as<float>() != 0) {
      value = static_cast<float>(value * backoff_factor);
      good_steps = 0;
    } else if (good_steps == growth_interval) {
      const auto grown = static_cast<float>(value * growth_factor);
      if (std::isfinite(grown)) value = grown;
      good_steps = 0;
    }
    *memory(scale_out).as<float>() = value;
    *memory(growth_tracker_out).as<int32_t>() = static_cast<int32_t>(good_steps);
  });
}

}  // namespace hostnpu::ops
