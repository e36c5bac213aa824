// A few numbers for each launch, by which two runs of a program can be compared.
#pragma once

#include <span>
#include <string_view>

#include "runtime/client.h"
#include "runtime/lock.h"
#include "runtime/operand.h"

namespace hostnpu::runtime {

// hostnpu/numerics.h has the format.
void start_value_log(const char* path);
bool logs_values(const Lock& lock);
void log_values(const Lock& lock, std::string_view name, const SourceLine* source,
                std::span<const Operand> operands, std::span<std::byte* const> hosts);

}  // namespace hostnpu::runtime
