// How a card narrows the float32 operands of products and convolutions, as cubeMathType allows.
#pragma once

#include "ops/plan.h"

namespace hostnpu::ops {

// Whether `narrowed` would add a step for a float32 operand.
bool may_narrow(int64_t cube_math_type);

// With the card's numerics, a rounded copy in the workspace. Otherwise `operand` itself, and a
// finding if it would leave the narrower type's range.
Tensor narrowed(Plan& plan, const Tensor& operand, int64_t cube_math_type,
                std::string_view operator_name);

}  // namespace hostnpu::ops
