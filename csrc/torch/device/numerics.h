// The switches by which torch_npu chooses a card's arithmetic. Any thread may set them.
#pragma once

#include <atomic>
#include <cstdint>

namespace hostnpu::backend {

struct NumericSwitches {
  static constexpr int kUnset = -1;

  std::atomic<bool> matmul_hf32 = false;
  std::atomic<bool> conv_hf32 = true;
  std::atomic<int> allows_float16 = kUnset;  // ACL_PRECISION_MODE. Unset, the chip decides.
  std::atomic<int> cube_math_type = kUnset;  // For matmuls, in place of the others.
  std::atomic<bool> compatible = false;
};

inline NumericSwitches numeric_switches;

inline bool uses_compatible_impl() { return numeric_switches.compatible; }

// These initialise the backend.
bool uses_card_numerics();
bool saturates();
int8_t matmul_math_type();
int8_t convolution_math_type();

}  // namespace hostnpu::backend
