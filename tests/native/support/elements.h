// The values of elements, from the definitions of their formats and with none of the kernels' code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/dtype.h"

namespace hostnpu::test {

// The value of a code of a floating type of 16 bits or fewer.
double decode(DType dtype, uint32_t code);

// The code of such a type that is nearest to `value`, by the type's rule for ties. Past the largest
// finite value it gives that one.
uint32_t encode(DType dtype, double value);

// Of a complex element these read the real part, and write 0 as the imaginary one.
double read_element(std::span<const std::byte> bytes, DType dtype, int64_t index);
void write_element(std::span<std::byte> bytes, DType dtype, int64_t index, double value);

}  // namespace hostnpu::test
