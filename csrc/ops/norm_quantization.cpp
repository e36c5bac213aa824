// A residual sum, its RMS norm, and up to two quantised copies of that.
#include "ops/arithmetic.plans.h"
#include "ops/blocks.h"
#include "ops/codes.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/normalization.plans.h"
#include "ops/quantization.plans.h"

namespace hostnpu::ops {
namespace {

struct ResidualNorm {
  Tensor x1;
  Tensor x2;
  Tensor gamma;
  OptionalTensor beta;
  double epsilon;
  Tensor sum;

  // Calls store(part, block, norm, spare) for each block. Both are FLOAT scratch.
  template <class Store>
  Plan plan(const Store& store) const {
    require_shape(x2, x1.shape);
    require_shape(sum, x1.shape);
    if (beta) require_shape(*beta, gamma.shape);
    const int lead = std::max(x1.rank() - gamma.rank(), 0);
    require_shape(gamma, x1.shape.slice(lead, x1.rank()));
    Plan whole = add(x1, x2, Scalar(int64_t{1}), sum);
    for_each_block(whole, x1.shape.slice(0, lead), 2 * gamma.numel(),
                   [of = *this, store](const Block& block) {
                     Plan part;
                     const Tensor norm = part.scratch(DType::Float, block(of.sum).shape);
                     Dims rows = block.sizes;
                     while (rows.size() < norm.rank()) rows.push_back(1);
                     part.append(rms_norm(block(of.sum), of.gamma, of.epsilon, norm,
                                          part.scratch(DType::Float, rows)));
                     if (of.beta) part.append(map<"add">(DType::Float, norm, norm, *of.beta));
                     store(part, block, norm, part.scratch(DType::Float, norm.shape));
                     return part;
                   });
    return whole;
  }
};

// One of the two results. Without `y` it is not asked for.
struct QuantizedCopy {
  OptionalTensor y;
  OptionalTensor smooth;
  OptionalTensor scale;
};

void clear_unused(Plan& plan, std::initializer_list<OptionalTensor> outputs) {
  for (const OptionalTensor& output : outputs) {
    if (output) plan.append(inplace_zero(*output));
  }
}

}  // namespace

Plan add_rms_norm_quant_v2(const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                           const Tensor& scales1, const OptionalTensor& scales2,
                           const OptionalTensor& zero_points1, const OptionalTensor& zero_points2,
                           const OptionalTensor& beta, double epsilon, bool div_mode,
                           const Tensor& y1, const OptionalTensor& y2, const Tensor& x_out) {
  struct ScaledCopy {
    Tensor y;
    Tensor factor;
    OptionalTensor zero;
  };
  std::vector<ScaledCopy> copies{{y1, scales1, zero_points1}};
  if (scales2) copies.push_back({require_given(y2, "y2", "with scales2"), *scales2, zero_points2});
  for (const auto& [y, factor, zero] : copies) {
    require_shape(y, x1.shape);
    if (factor.numel() != 1) require_shape(factor, gamma.shape);
    if (zero) require_shape(*zero, factor.shape);
  }
  Plan plan = ResidualNorm{x1, x2, gamma, beta, epsilon, x_out}.plan(
      [=](Plan& part, const Block& block, const Tensor& norm, const Tensor& values) {
        for (const auto& [y, factor, zero] : copies) {
          part.append(div_mode ? map<"div">(DType::Float, values, norm, factor)
                               : map<"mul">(DType::Float, values, norm, factor));
          if (zero) part.append(map<"add">(DType::Float, values, values, *zero));
          store_codes(part, block(y), values);
        }
      });
  if (!scales2) clear_unused(plan, {y2});
  return plan;
}

Plan add_rms_norm_dynamic_quant_v2(const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                                   const OptionalTensor& smooth_scale1,
                                   const OptionalTensor& smooth_scale2, const OptionalTensor& beta,
                                   double epsilon, const std::vector<bool>& output_mask,
                                   const OptionalTensor& y1, const OptionalTensor& y2,
                                   const Tensor& x_out, const OptionalTensor& scale1,
                                   const OptionalTensor& scale2) {
  const std::vector<bool> wanted =
      output_mask.empty() ? std::vector{true, smooth_scale2.has_value()} : output_mask;
  if (wanted.size() != 2 || !(wanted[0] || wanted[1]) || (smooth_scale1 && !wanted[0]) ||
      (smooth_scale2 && !wanted[1])) {
    refuse("outputMask is [", join(output_mask),
           "], but must be empty, or two flags of which one is set, and each that has a smooth "
           "scale.");
  }
  if (output_mask.empty() && smooth_scale2 && !smooth_scale1)
    refuse("smoothScale2 needs smoothScale1, or an outputMask.");
  const std::array<QuantizedCopy, 2> both{
      {{y1, smooth_scale1, scale1}, {y2, smooth_scale2, scale2}}};
  std::vector<QuantizedCopy> copies;
  for (size_t index = 0; index < both.size(); ++index) {
    if (!wanted[index]) continue;
    const auto& [y, smooth, scale] = both[index];
    const Tensor codes =
        unpacked(require_given(y, concat('y', index + 1), "as a result"), DType::Int4);
    require_shape(codes, x1.shape);
    require_shape(require_given(scale, concat("scale", index + 1), "as a result"),
                  x1.shape.slice(0, x1.rank() - 1));
    if (smooth) require_shape(*smooth, gamma.shape);
    copies.push_back({codes, smooth, scale});
  }
  Plan plan = ResidualNorm{x1, x2, gamma, beta, epsilon, x_out}.plan(
      [=](Plan& part, const Block& block, const Tensor& norm, const Tensor& values) {
        for (const auto& [y, smooth, scale] : copies) {
          part.append(smooth ? map<"mul">(DType::Float, values, norm, *smooth)
                             : map<"mul">(DType::Float, values, norm, Scalar(1.0)));
          quantize_rows(part, block(*y), block(*scale), values);
        }
      });
  if (!wanted[0]) clear_unused(plan, {y1, scale1});
  if (!wanted[1]) clear_unused(plan, {y2, scale2});
  return plan;
}

}  // namespace hostnpu::ops
