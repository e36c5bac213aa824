#include "torch/device/numerics.h"

#include "hostnpu/numerics.h"
#include "torch/client/status.h"
#include "torch/device/chip.h"

namespace hostnpu::backend {
namespace {

int8_t math_type(bool allows_hf32) {
  const int option = numeric_switches.allows_float16;
  const bool allows_float16 =
      option == NumericSwitches::kUnset ? chip_traits().multipliesInFloat16 : option != 0;
  if (allows_hf32) return allows_float16 ? 1 : 3;
  return allows_float16 ? 2 : 0;
}

}  // namespace

bool uses_card_numerics() {
  static const bool card = [] {
    chip_info();
    bool value = false;
    check(hostnpuUsesCardNumerics(&value), "hostnpuUsesCardNumerics");
    return value;
  }();
  return card;
}

bool saturates() {
  chip_info();
  bool value = false;
  check(hostnpuSaturates(&value), "hostnpuSaturates");
  return value;
}

int8_t matmul_math_type() {
  const int given = numeric_switches.cube_math_type;
  return given != NumericSwitches::kUnset ? static_cast<int8_t>(given)
                                          : math_type(numeric_switches.matmul_hf32);
}

int8_t convolution_math_type() { return math_type(numeric_switches.conv_hf32); }

}  // namespace hostnpu::backend
