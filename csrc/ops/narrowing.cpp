#include "ops/narrowing.h"

#include <cmath>

#include "kernels/cast.h"
#include "ops/elementwise.h"
#include "runtime/findings.h"
#include "runtime/overflow.h"
#include "runtime/settings.h"

namespace hostnpu::ops {
namespace {

constexpr double kLargestFloat16 = 65504;

enum class Narrowing : uint8_t { None, Hf32, Float16 };

// 1 allows both, 2 asks for float16 and 3 for HF32.
Narrowing narrowing_for(int64_t cube_math_type) {
  const bool has_hf32 = runtime::current_chip().family->has_hf32;
  if (has_hf32 && (cube_math_type == 1 || cube_math_type == 3)) return Narrowing::Hf32;
  return cube_math_type == 1 || cube_math_type == 2 ? Narrowing::Float16 : Narrowing::None;
}

Plan::Step watch_range(const Tensor& operand, std::string_view operator_name) {
  return [=](const Memory& memory) {
    if (!kernels::any_outside(memory(operand), -kLargestFloat16, kLargestFloat16)) return;
    runtime::report_finding(
        runtime::FindingKind::Precision,
        concat(operator_name, " gets values beyond 65504 in ", operand.name, ", but ",
               runtime::current_chip().soc,
               " multiplies float32 operands in float16, which ends there. Scale them down."));
  };
}

}  // namespace

bool may_narrow(int64_t cube_math_type) {
  const Narrowing narrowing = narrowing_for(cube_math_type);
  if (runtime::settings().card_numerics) return narrowing != Narrowing::None;
  return narrowing == Narrowing::Float16 && runtime::findings_enabled();
}

Tensor narrowed(Plan& plan, const Tensor& operand, int64_t cube_math_type,
                std::string_view operator_name) {
  if (operand.dtype != DType::Float) return operand;
  if (!runtime::settings().card_numerics) {
    plan.then(watch_range(operand, operator_name));
    return operand;
  }
  Tensor rounded = plan.scratch(DType::Float, operand.shape);
  if (narrowing_for(cube_math_type) == Narrowing::Hf32) {
    plan.append(map<"round_to_hf32">(DType::Float, rounded, operand));
  } else {
    const Scalar largest(runtime::saturates() ? kLargestFloat16 : HUGE_VAL);
    plan.append(map<"round_to_float16">(DType::Float, rounded, operand, largest));
  }
  rounded.name = operand.name;
  rounded.format = operand.format;
  return rounded;
}

}  // namespace hostnpu::ops
