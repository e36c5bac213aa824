// What the operators that run on the chip's matrix unit share.
#pragma once

#include <cstdint>

namespace hostnpu::ops {

void check_cube_math_type(int8_t cube_math_type);

}  // namespace hostnpu::ops
