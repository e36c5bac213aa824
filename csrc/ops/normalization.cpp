#include "kernels/normalization.h"

#include <algorithm>

#include "kernels/reduce.h"
#include "ops/arithmetic.plans.h"
#include "ops/elementwise.h"
#include "ops/normalization.plans.h"

namespace hostnpu::ops {
namespace {

// Checks the shape of a parameter or statistic, and gives it as the kernels want it.
OptionalTensor floats(Plan& plan, const OptionalTensor& tensor, const Dims& shape) {
  if (tensor) require_shape(*tensor, shape);
  return plan.contiguous(tensor, DType::Float);
}

OptionalTensor float_output(Plan& plan, const OptionalTensor& tensor, const Dims& shape) {
  if (tensor) require_shape(*tensor, shape);
  return plan.contiguous_output(tensor, DType::Float);
}

Tensor as_bytes(const Tensor& tensor) {
  const int64_t size = size_of(tensor.dtype);
  Tensor bytes = tensor;
  bytes.dtype = DType::UInt8;
  bytes.offset *= size;
  for (int axis = 0; axis < bytes.rank(); ++axis) bytes.strides[axis] *= size;
  bytes.shape.push_back(size);
  bytes.strides.push_back(1);
  return bytes;
}

// The outputs of a backward operator, without those that its mask leaves out.
struct Gradients {
  OptionalTensor input;
  OptionalTensor weight;
  OptionalTensor bias;
};

Gradients selected(const std::vector<bool>& mask, const Gradients& given) {
  if (mask.size() != 3) {
    refuse("outputMask has ", mask.size(), " flags, but must have 3: input, weight and bias.");
  }
  const auto select = [](bool wanted, const OptionalTensor& tensor, std::string_view name) {
    if (wanted) require_given(tensor, name, "when outputMask selects it");
    return wanted ? tensor : std::nullopt;
  };
  return {select(mask[0], given.input, "gradInput"), select(mask[1], given.weight, "gradWeight"),
          select(mask[2], given.bias, "gradBias")};
}

// An input as a matrix, with a row for each group of its normalised last axes.
class Rows {
 public:
  Rows(const Tensor& input, std::string_view name, std::span<const int64_t> normalized)
      : shape_(input.shape), lead_(input.rank() - static_cast<int>(normalized.size())) {
    if (normalized.empty() || normalized.size() > static_cast<size_t>(input.rank()) ||
        !std::equal(normalized.begin(), normalized.end(), shape_.begin() + lead_)) {
      refuse(name, " is [", join(normalized), "], but must be one or more last axes of ",
             input.name, "'s shape, ", shape_, '.');
    }
  }

  Dims matrix() const { return {shape_.slice(0, lead_).product(), parameter_shape().product()}; }
  Dims parameter_shape() const { return shape_.slice(lead_, shape_.size()); }
  // Without rows, the vendor's adapter gives a statistic the shape [0].
  Dims statistic_shape(const OptionalTensor& given) const {
    if (given && given->shape == Dims{0} && matrix()[0] == 0) return given->shape;
    Dims shape = shape_.slice(0, lead_);
    if (given && given->shape == shape) return shape;
    while (shape.size() < shape_.size()) shape.push_back(1);
    return shape;
  }

  Tensor input(Plan& plan, const Tensor& tensor) const {
    require_shape(tensor, shape_);
    return plan.contiguous(tensor, tensor.dtype).view(matrix());
  }

  OptionalTensor output(Plan& plan, const OptionalTensor& tensor) const {
    if (!tensor) return std::nullopt;
    require_shape(*tensor, shape_);
    return plan.contiguous_output(*tensor, tensor->dtype).view(matrix());
  }

 private:
  Dims shape_;
  int lead_;
};

Rows rows_of_gamma(const Tensor& x, const Tensor& gamma) {
  if (gamma.dtype != DType::Float) require_dtype(gamma, x.dtype);
  return {x, "The shape of gamma", {gamma.shape.begin(), gamma.shape.end()}};
}

Plan normalize_rows(const Rows& rows, const Tensor& input, const OptionalTensor& weight,
                    const OptionalTensor& bias, double eps, bool centred, const Tensor& out,
                    const OptionalTensor& mean, const OptionalTensor& rstd) {
  Plan plan;
  const Tensor x = rows.input(plan, input);
  const OptionalTensor scales = floats(plan, weight, rows.parameter_shape());
  const OptionalTensor shifts = floats(plan, bias, rows.parameter_shape());
  const OptionalTensor y = rows.output(plan, out);
  const OptionalTensor means = float_output(plan, mean, rows.statistic_shape(mean));
  const OptionalTensor rstds = float_output(plan, rstd, rows.statistic_shape(rstd));
  plan.then([=](const Memory& memory) {
    kernels::layer_norm(kernels::LayerNorm{memory(x), memory(scales), memory(shifts), memory(y),
                                           memory(means), memory(rstds), eps, centred});
  });
  return plan;
}

void sum_parts(Plan& plan, const OptionalTensor& parts, const OptionalTensor& out,
               const Dims& shape) {
  if (!parts || !out) return;
  require_shape(*out, shape);
  const Tensor sums = plan.contiguous_output(*out, out->dtype).view({1, out->numel()});
  plan.then([=](const Memory& memory) {
    kernels::reduce(
        kernels::Reduce{kernels::Reduction::Sum, DType::Float, memory(parts), memory(sums)});
  });
}

Plan normalize_rows_backward(const Rows& rows, const Tensor& grad_output, const Tensor& input,
                             const OptionalTensor& mean, const Tensor& rstd,
                             const OptionalTensor& weight, const Gradients& gradients) {
  Plan plan;
  const Tensor dy = rows.input(plan, grad_output);
  const Tensor x = rows.input(plan, input);
  const OptionalTensor means = floats(plan, mean, rows.statistic_shape(mean));
  const OptionalTensor rstds = floats(plan, rstd, rows.statistic_shape(rstd));
  const OptionalTensor scales = floats(plan, weight, rows.parameter_shape());
  const OptionalTensor dx = rows.output(plan, gradients.input);

  // Parts that are few enough to keep the workspace small, and short enough to sum in float32.
  const int64_t part_rows = std::clamp<int64_t>(x.shape[0] / 8, 16, 128);
  OptionalTensor weight_parts;
  OptionalTensor bias_parts;
  if (gradients.weight || gradients.bias) {
    const Dims shape{(x.shape[0] + part_rows - 1) / part_rows, x.shape[1]};
    weight_parts = plan.scratch(DType::Float, shape);
    bias_parts = plan.scratch(DType::Float, shape);
  }
  plan.then([=](const Memory& memory) {
    kernels::layer_norm_backward(kernels::LayerNormBackward{
        memory(dy), memory(x), memory(means), memory(rstds), memory(scales), memory(dx),
        memory(weight_parts), memory(bias_parts), part_rows});
  });
  sum_parts(plan, weight_parts, gradients.weight, rows.parameter_shape());
  sum_parts(plan, bias_parts, gradients.bias, rows.parameter_shape());
  return plan;
}

// An input as [batch, channels, length]. Where that would take a copy anyway, or give lines too
// short for vectors, the channels are moved to the front and each becomes one line.
class Channels {
 public:
  explicit Channels(const Tensor& input) : shape_(input.shape) {
    if (input.rank() < 2) {
      refuse("input has shape ", shape_, ", but must have at least a batch and a channel axis.");
    }
    constexpr int64_t kShortestLine = 8;
    const int64_t length = shape_.slice(2, input.rank()).product();
    to_front_ = length < kShortestLine || !input.is_contiguous();
    lines_ =
        to_front_ ? Dims{1, shape_[1], shape_[0] * length} : Dims{shape_[0], shape_[1], length};
  }

  Dims parameter_shape() const { return {shape_[1]}; }

  Tensor input(Plan& plan, const Tensor& tensor) const {
    return plan.contiguous(arranged(tensor), tensor.dtype).view(lines_);
  }

  OptionalTensor output(Plan& plan, const OptionalTensor& tensor) const {
    if (!tensor) return std::nullopt;
    return plan.contiguous_output(arranged(*tensor), tensor->dtype).view(lines_);
  }

 private:
  Tensor arranged(const Tensor& tensor) const {
    require_shape(tensor, shape_);
    return to_front_ ? tensor.transpose(0, 1) : tensor;
  }

  Dims shape_;
  Dims lines_;
  bool to_front_;
};

OptionalTensor running_statistic(Plan& plan, const OptionalTensor& tensor, const Dims& shape,
                                 bool training) {
  if (!tensor) return std::nullopt;
  if (!training) {
    plan.only_reads(*tensor);
    return floats(plan, tensor, shape);
  }
  const OptionalTensor staged = float_output(plan, tensor, shape);
  if (staged && staged->slot < 0) plan.copy(*staged, *tensor);
  return staged;
}

void require_running_statistics(const OptionalTensor& mean, const OptionalTensor& variance) {
  require_given(mean, "runningMean", "when training is false");
  require_given(variance, "runningVar", "when training is false");
}

}  // namespace

Plan layer_norm(const Tensor& input, std::span<const int64_t> normalized_shape,
                const OptionalTensor& weight, const OptionalTensor& bias, double eps,
                const Tensor& out, const OptionalTensor& mean, const OptionalTensor& rstd) {
  const Rows rows(input, "normalizedShape", normalized_shape);
  return normalize_rows(rows, input, weight, bias, eps, /*centred=*/true, out, mean, rstd);
}

Plan layer_norm_backward(const Tensor& grad_output, const Tensor& input,
                         std::span<const int64_t> normalized_shape, const Tensor& mean,
                         const Tensor& rstd, const OptionalTensor& weight,
                         const OptionalTensor& bias, const std::vector<bool>& output_mask,
                         const OptionalTensor& grad_input, const OptionalTensor& grad_weight,
                         const OptionalTensor& grad_bias) {
  const Rows rows(input, "normalizedShape", normalized_shape);
  if (bias) require_shape(*bias, rows.parameter_shape());
  return normalize_rows_backward(rows, grad_output, input, mean, rstd, weight,
                                 selected(output_mask, {grad_input, grad_weight, grad_bias}));
}

Plan rms_norm(const Tensor& x, const Tensor& gamma, double epsilon, const Tensor& y_out,
              const Tensor& rstd_out) {
  return normalize_rows(rows_of_gamma(x, gamma), x, gamma, std::nullopt, epsilon, /*centred=*/false,
                        y_out, std::nullopt, rstd_out);
}

Plan group_norm(const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
                int64_t n, int64_t c, int64_t hx_w, int64_t group, double eps, const Tensor& out,
                const Tensor& mean, const Tensor& rstd) {
  const auto as_real = [](int64_t value) { return static_cast<double>(value); };
  if (std::min({n, c, hx_w}) < 0 || group < 1 || c % group != 0 ||
      as_real(n) * as_real(c) * as_real(hx_w) != as_real(input.numel())) {
    refuse("N, C, HxW and group are ", Dims{n, c, hx_w, group},
           ", but the first three must make up input, ", input.shape, ", and the last divide C.");
  }
  require_shape(out, input.shape);
  Plan plan;
  const Dims groups{n, group, c / group, hx_w};
  const Tensor x = plan.contiguous(input, input.dtype).view(groups);
  const Tensor y = plan.contiguous_output(out, out.dtype);
  const OptionalTensor scales = floats(plan, weight, {c});
  const OptionalTensor shifts = floats(plan, bias, {c});
  const Tensor means = plan.scratch(DType::Float, {n, group});
  const Tensor rstds = plan.scratch(DType::Float, {n, group});
  plan.then([=](const Memory& memory) {
    kernels::group_norm(kernels::LayerNorm{memory(x), memory(scales), memory(shifts), memory(y),
                                           memory(means), memory(rstds), eps, /*centred=*/true});
  });
  for (const auto& [target, values] : {std::pair(mean, means), std::pair(rstd, rstds)}) {
    if (target.numel() != values.numel()) require_shape(target, values.shape);
    const Tensor staged = plan.contiguous(values.view(target.shape), target.dtype);
    plan.copy(as_bytes(target), as_bytes(staged));
  }
  plan.may_overlap(mean, rstd);
  return plan;
}

Plan gemma_rms_norm(const Tensor& x, const Tensor& gamma, double epsilon, const Tensor& y_out,
                    const Tensor& rstd_out) {
  Plan plan;
  const Tensor raised = plan.scratch(DType::Float, gamma.shape);
  plan.append(map<"add">(DType::Float, raised, gamma, Scalar(1.0)));
  plan.append(rms_norm(x, raised, epsilon, y_out, rstd_out));
  return plan;
}

Plan rms_norm_grad(const Tensor& dy, const Tensor& x, const Tensor& rstd, const Tensor& gamma,
                   const Tensor& dx_out, const Tensor& dgamma_out) {
  return normalize_rows_backward(rows_of_gamma(x, gamma), dy, x, std::nullopt, rstd, gamma,
                                 {dx_out, dgamma_out, std::nullopt});
}

Plan add_rms_norm(const Tensor& x1, const Tensor& x2, const Tensor& gamma, double epsilon,
                  const Tensor& y_out, const Tensor& rstd_out, const Tensor& x_out) {
  require_shape(x2, x1.shape);
  Plan plan = add(x1, x2, Scalar(int64_t{1}), x_out);
  Tensor sum = x_out;
  sum.name = x1.name;
  plan.append(rms_norm(sum, gamma, epsilon, y_out, rstd_out));
  plan.may_coincide(y_out, x_out);
  return plan;
}

Plan batch_norm(const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
                const OptionalTensor& running_mean, const OptionalTensor& running_var,
                bool training, double momentum, double eps, const Tensor& out,
                const Tensor& save_mean, const Tensor& save_invstd) {
  const Channels channels(input);
  const Dims shape = channels.parameter_shape();
  if (!training) require_running_statistics(running_mean, running_var);
  if (training && input.numel() == 0) {
    refuse("input has shape ", input.shape, ", but must have at least one element in training.");
  }
  Plan plan;
  const Tensor x = channels.input(plan, input);
  const OptionalTensor scales = floats(plan, weight, shape);
  const OptionalTensor shifts = floats(plan, bias, shape);
  const OptionalTensor running_means = running_statistic(plan, running_mean, shape, training);
  const OptionalTensor running_vars = running_statistic(plan, running_var, shape, training);
  const OptionalTensor y = channels.output(plan, out);
  const OptionalTensor means = float_output(plan, save_mean, shape);
  const OptionalTensor rstds = float_output(plan, save_invstd, shape);
  plan.then([=](const Memory& memory) {
    kernels::batch_norm(kernels::BatchNorm{memory(x), memory(scales), memory(shifts),
                                           memory(running_means), memory(running_vars), memory(y),
                                           memory(means), memory(rstds), training, momentum, eps});
  });
  return plan;
}

Plan batch_norm_backward(const Tensor& grad_output, const Tensor& input,
                         const OptionalTensor& weight, const OptionalTensor& running_mean,
                         const OptionalTensor& running_var, const OptionalTensor& save_mean,
                         const OptionalTensor& save_invstd, bool training, double eps,
                         const std::vector<bool>& output_mask, const OptionalTensor& grad_input,
                         const OptionalTensor& grad_weight, const OptionalTensor& grad_bias) {
  const Channels channels(input);
  const Dims shape = channels.parameter_shape();
  const Gradients gradients = selected(output_mask, {grad_input, grad_weight, grad_bias});
  if (training) {
    require_given(save_mean, "saveMean", "in training");
    require_given(save_invstd, "saveInvstd", "in training");
  } else {
    require_running_statistics(running_mean, running_var);
  }
  Plan plan;
  const Tensor dy = channels.input(plan, grad_output);
  const Tensor x = channels.input(plan, input);
  const OptionalTensor scales = floats(plan, weight, shape);
  const OptionalTensor means = floats(plan, training ? save_mean : running_mean, shape);
  const OptionalTensor spreads = floats(plan, training ? save_invstd : running_var, shape);
  const OptionalTensor dx = channels.output(plan, gradients.input);
  const OptionalTensor d_weight = float_output(plan, gradients.weight, shape);
  const OptionalTensor d_bias = float_output(plan, gradients.bias, shape);
  plan.then([=](const Memory& memory) {
    kernels::batch_norm_backward(kernels::BatchNormBackward{
        memory(dy), memory(x), memory(scales), memory(means), memory(spreads), memory(dx),
        memory(d_weight), memory(d_bias), training, eps});
  });
  return plan;
}

}  // namespace hostnpu::ops
