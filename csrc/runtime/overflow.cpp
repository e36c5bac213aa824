#include "runtime/overflow.h"

#include <atomic>

#include "base/text.h"
#include "runtime/findings.h"
#include "runtime/floats.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {
namespace {

enum class OverflowMode : uint8_t { Default, Saturation, InfNan };

std::atomic<OverflowMode> overflow_mode = OverflowMode::Default;
std::atomic<bool> has_overflowed = false;

bool all_finite(const Operand& operand, std::byte* host) {
  int others = 0;
  for_each_float_run(operand, host, [&](auto format, auto* first, int64_t count, int64_t step) {
    // A constant step lets the usual case vectorise.
    const auto scan = [&](auto stride) {
      int found = 0;
      for (int64_t index = 0; index < count; ++index) {
        found |= format.is_finite(first[index * stride].bits) ? 0 : 1;
      }
      return found;
    };
    others |= step == 1 ? scan(std::integral_constant<int64_t, 1>()) : scan(step);
  });
  return others == 0;
}

void saturate(const Operand& operand, std::byte* host) {
  for_each_float_run(operand, host, [](auto format, auto* first, int64_t count, int64_t step) {
    for (int64_t at = 0; at < count; ++at) {
      first[at * step].bits = format.saturated(first[at * step].bits);
    }
  });
}

}  // namespace

bool saturates() {
  const OverflowMode mode = overflow_mode.load(std::memory_order_relaxed);
  if (mode != OverflowMode::Default) return mode == OverflowMode::Saturation;
  const FamilyInfo& chips = *current_chip().family;
  return chips.can_saturate && !chips.guards_saturation;
}

void set_saturation(bool wanted) {
  overflow_mode = wanted ? OverflowMode::Saturation : OverflowMode::InfNan;
}

void handle_overflow(std::string_view name, std::span<const Operand> operands,
                     std::span<std::byte* const> hosts) {
  const Operand* overflowed = nullptr;
  for (size_t index = 0; index < operands.size(); ++index) {
    const Operand& operand = operands[index];
    if (operand.access == Access::Read || all_finite(operand, hosts[index])) continue;
    overflowed = &operand;
    has_overflowed = true;
    if (settings().card_numerics) saturate(operand, hosts[index]);
  }
  if (overflowed == nullptr || settings().card_numerics || !findings_enabled()) return;
  // An infinity that only passes through is a mask, or has been reported where it arose.
  for (size_t index = 0; index < operands.size(); ++index) {
    if (operands[index].access == Access::Read && !all_finite(operands[index], hosts[index]))
      return;
  }
  report_finding(
      FindingKind::Precision,
      concat(name, " gives infinity or NaN in ", overflowed->dtype, ". ", current_chip().soc,
             " saturates: it gives the largest finite value, or 0, and no error. "
             "HOSTNPU_NUMERICS=card shows the effect."));
}

bool overflow_flag() { return has_overflowed; }

void clear_overflow_flag() { has_overflowed = false; }

void reset_overflow() {
  overflow_mode = OverflowMode::Default;
  clear_overflow_flag();
}

}  // namespace hostnpu::runtime
