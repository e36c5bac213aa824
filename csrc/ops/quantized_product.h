// The two quantised products of matrices. Neither's workspace depends on the number of rows.
#pragma once

#include "ops/plan.h"

namespace hostnpu::ops {

struct IntegerTerms {
  OptionalTensor scale{};  // Of the columns: floating, or as TransQuantParamV2 packs it.
  OptionalTensor row_scale{};
  OptionalTensor bias{};  // Added before the scales if it is INT32, and otherwise after them.
  OptionalTensor offset{};
};

Plan integer_linear(const Tensor& x, const Tensor& weight, const IntegerTerms& terms,
                    const Tensor& out);

// out = x @ ((weight + offset) * scale) + bias. A `group` of 0 is all the rows of the weight.
Plan weight_quantized_linear(const Tensor& x, const Tensor& weight, const Tensor& scale,
                             const OptionalTensor& offset, const OptionalTensor& bias,
                             int64_t group, const Tensor& out);

}  // namespace hostnpu::ops
