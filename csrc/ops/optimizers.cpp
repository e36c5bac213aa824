#include "kernels/optimizers.h"

#include "ops/checks.h"
#include "ops/optimizers.plans.h"
#include "ops/updates.h"

namespace hostnpu::ops {

Plan apply_adam_w(const Tensor& weight, const Tensor& mean, const Tensor& square,
                  const OptionalTensor& max_square, const Tensor& grad, const Tensor& step,
                  double lr, double beta1, double beta2, double weight_decay, double eps,
                  bool maximize) {
  require_one_element(step);
  Plan plan;
  const auto state = [&](const Tensor& tensor) {
    require_shape(tensor, weight.shape);
    require_dtype(tensor, weight.dtype);
    return contiguous_in_place(plan, tensor);
  };
  const Tensor weights = state(weight);
  const Tensor means = state(mean);
  const Tensor squares = state(square);
  const OptionalTensor maxima = max_square ? OptionalTensor(state(*max_square)) : std::nullopt;
  require_shape(grad, weight.shape);
  require_dtype(grad, weight.dtype);
  const Tensor grads = plan.contiguous(grad, grad.dtype);
  plan.then([=](const Memory& memory) {
    kernels::adamw(kernels::AdamW{memory(weights), memory(means), memory(squares), memory(maxima),
                                  memory(grads), *memory(step).as<float>(), lr, beta1, beta2,
                                  weight_decay, eps, maximize});
  });
  return plan;
}

}  // namespace hostnpu::ops
