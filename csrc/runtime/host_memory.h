// Facts about the host's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace hostnpu::runtime {

size_t page_bytes();

// The physical memory, or the tightest limit of the process's control groups if that is less.
// `root` stands for "/".
uint64_t host_memory_bytes(const std::string& root = "");

constexpr uint64_t round_down(uint64_t value, uint64_t unit) { return value / unit * unit; }
constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return round_down(value + unit - 1, unit);
}

}  // namespace hostnpu::runtime
