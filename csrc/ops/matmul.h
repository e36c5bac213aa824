// What the operators that run on the chip's matrix unit share.
#pragma once

#include <cstdint>

#include "ops/plan.h"

namespace hostnpu::ops {

void check_cube_math_type(int8_t cube_math_type);

// out = x @ weight + bias, for a matrix `weight`.
Plan linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const Tensor& out);

}  // namespace hostnpu::ops
