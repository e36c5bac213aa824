#include "kernels/optimizers.h"

#include <array>
#include <cmath>

#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/optimizers.plans.h"

namespace hostnpu::ops {
namespace {

using ReadSettings = std::function<kernels::AdamWSettings(const Memory&)>;

struct AdamWState {
  Tensor weight;
  Tensor mean;
  Tensor square;
  OptionalTensor max_square;
  Tensor grad;
};

// The kernel takes contiguous tensors of one dtype.
Plan step_in(DType dtype, const AdamWState& given, const ReadSettings& settings) {
  Plan plan;
  const Tensor weight = plan.contiguous_in_place(given.weight, dtype);
  const Tensor mean = plan.contiguous_in_place(given.mean, dtype);
  const Tensor square = plan.contiguous_in_place(given.square, dtype);
  OptionalTensor maxima;
  if (given.max_square) maxima = plan.contiguous_in_place(*given.max_square, dtype);
  const Tensor grad = plan.contiguous(given.grad, dtype);
  plan.then([=](const Memory& memory) {
    kernels::adamw(kernels::AdamW{memory(weight), memory(mean), memory(square), memory(maxima),
                                  memory(grad), settings(memory)});
  });
  return plan;
}

Plan adam_w_step(const AdamWState& state, const ReadSettings& settings) {
  const Tensor& weight = state.weight;
  bool direct = true;
  for (const Tensor* tensor : {&weight, &state.mean, &state.square, &state.grad,
                               state.max_square ? &*state.max_square : &weight}) {
    require_shape(*tensor, weight.shape);
    direct &= tensor->dtype == weight.dtype && tensor->is_contiguous();
  }
  if (direct) return step_in(weight.dtype, state, settings);
  Plan plan;
  for_each_block(plan, weight.shape, 2, [=](const Block& block) {
    const auto maxima = state.max_square ? OptionalTensor(block(*state.max_square)) : std::nullopt;
    return step_in(
        DType::Float,
        {block(state.weight), block(state.mean), block(state.square), maxima, block(state.grad)},
        settings);
  });
  return plan;
}

}  // namespace

Plan apply_adam_w(const Tensor& weight, const Tensor& mean, const Tensor& square,
                  const OptionalTensor& max_square, const Tensor& grad, const Tensor& step,
                  double lr, double beta1, double beta2, double weight_decay, double eps,
                  bool maximize) {
  require_one_element(step);
  for (const Tensor* tensor : {&mean, &square, &grad, max_square ? &*max_square : &weight}) {
    require_dtype(*tensor, weight.dtype);
  }
  return adam_w_step({weight, mean, square, max_square, grad}, [=](const Memory& memory) {
    const double number = *memory(step).as<float>();
    return kernels::AdamWSettings{std::pow(beta1, number),
                                  std::pow(beta2, number),
                                  lr,
                                  weight_decay,
                                  beta1,
                                  beta2,
                                  eps,
                                  maximize};
  });
}

Plan apply_adam_w_by_powers(const Tensor& var, const Tensor& m, const Tensor& v,
                            const Tensor& beta1_power, const Tensor& beta2_power, const Tensor& lr,
                            const Tensor& weight_decay, const Tensor& beta1, const Tensor& beta2,
                            const Tensor& epsilon, const Tensor& grad,
                            const OptionalTensor& max_grad_norm, bool amsgrad, bool maximize) {
  if (amsgrad) require_given(max_grad_norm, "maxGradNorm", "with amsgrad");
  Plan plan;
  if (max_grad_norm && !amsgrad) plan.only_reads(*max_grad_norm);
  const std::array given{&beta1_power, &beta2_power, &lr, &weight_decay, &beta1, &beta2, &epsilon};
  const Tensor numbers = plan.scratch(DType::Double, {std::ssize(given)});
  for (int64_t index = 0; index < std::ssize(given); ++index) {
    require_one_element(*given.at(index));
    plan.copy(numbers.select(0, index), given.at(index)->view({}));
  }
  const auto settings = [=](const Memory& memory) {
    const auto* read = memory(numbers).as<const double>();
    return kernels::AdamWSettings{read[0] * read[4], read[1] * read[5], read[2], read[3],
                                  read[4],           read[5],           read[6], maximize};
  };
  plan.append(adam_w_step({var, m, v, amsgrad ? max_grad_norm : std::nullopt, grad}, settings));
  return plan;
}

Plan apply_adam(const Tensor& var, const Tensor& m, const Tensor& v, const Tensor& beta1_power,
                const Tensor& beta2_power, const Tensor& lr, const Tensor& beta1,
                const Tensor& beta2, const Tensor& epsilon, const Tensor& grad, bool use_nesterov) {
  for (const Tensor& each : {m, v, grad}) require_shape(each, var.shape);
  Plan plan;
  const auto number = [&](const Tensor& given) {
    require_one_element(given);
    const Tensor copy = plan.scratch(DType::Float, {});
    plan.copy(copy, given.view({}));
    return copy;
  };
  const Tensor rate = number(lr);
  const Tensor first = number(beta1_power);
  const Tensor second = number(beta2_power);
  for (const Tensor& power : {first, second})
    plan.append(map<"sub">(DType::Float, power, Scalar(1.0), power));
  plan.append(map<"sqrt">(DType::Float, second, second));
  plan.append(map<"mul">(DType::Float, rate, rate, second));
  plan.append(map<"div">(DType::Float, rate, rate, first));
  for_each_block(plan, var.shape, 2,
                 [=, keep1 = number(beta1), keep2 = number(beta2),
                  floor = number(epsilon)](const Block& block) {
                   Plan part;
                   const Tensor step = part.scratch(DType::Float, block.sizes);
                   const Tensor spread = part.scratch(DType::Float, block.sizes);
                   part.append(map<"lerp">(DType::Float, step, block(grad), block(m), keep1));
                   part.copy(block(m), step);
                   if (use_nesterov)
                     part.append(map<"lerp">(DType::Float, step, block(grad), step, keep1));
                   part.append(map<"square">(DType::Float, spread, block(grad)));
                   part.append(map<"lerp">(DType::Float, spread, spread, block(v), keep2));
                   part.copy(block(v), spread);
                   part.append(map<"sqrt">(DType::Float, spread, spread));
                   part.append(map<"add">(DType::Float, spread, spread, floor));
                   part.append(map<"div">(DType::Float, step, step, spread));
                   part.append(map<"sub_scaled">(DType::Float, block(var), block(var), step, rate));
                   return part;
                 });
  return plan;
}

}  // namespace hostnpu::ops
