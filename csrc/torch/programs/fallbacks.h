#pragma once

namespace hostnpu::programs {

// From now on, each operator that the vendor's adapter runs on the CPU is a finding.
void report_adapter_fallbacks();

}  // namespace hostnpu::programs
