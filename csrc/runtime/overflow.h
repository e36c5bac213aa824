// The saturation mode, in which a card has no infinity and no NaN, and its flag. Both hold for the
// whole process.
#pragma once

#include <span>
#include <string_view>

#include "runtime/operand.h"

namespace hostnpu::runtime {

// The chip's default, until one is set.
bool saturates();
void set_saturation(bool wanted);

// For the results of a computation, in saturation mode. If one is not finite, sets the flag, and
// either saturates it or reports a finding. Call it without the runtime's lock.
void handle_overflow(std::string_view name, std::span<const Operand> operands,
                     std::span<std::byte* const> hosts);

bool overflow_flag();
void clear_overflow_flag();

// Back to the chip's default mode, with the flag cleared.
void reset_overflow();

}  // namespace hostnpu::runtime
