// The finding for an operator that a card runs on the CPU, under either adapter.
#pragma once

#include <string>

namespace hostnpu::backend {

inline std::string fallback_finding(const std::string& op) {
  return op + " has no kernel in torch_npu: a card would wait, and run it on the CPU.";
}

}  // namespace hostnpu::backend
