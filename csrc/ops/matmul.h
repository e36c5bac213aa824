// What the operators that run on the chip's matrix unit share.
#pragma once

#include <cstdint>

#include "ops/plan.h"

namespace hostnpu::ops {

void check_cube_math_type(int8_t cube_math_type);

// The shape of a @ b, for operands with at least two axes.
Dims matmul_shape(const Tensor& a, const Tensor& b);

// out = x @ weight + bias, for a matrix `weight`.
Plan linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const Tensor& out);

}  // namespace hostnpu::ops
