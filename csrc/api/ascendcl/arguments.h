// Checks that many entry points share.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace hostnpu::api {

inline void check_not_null(const void* pointer, const char* name) {
  if (pointer == nullptr) fail(Status::InvalidParam, name, " is null");
}

// Also for enums, whose parameters may hold any int.
template <class T>
void check_range(const char* name, T value, T low, T high) {
  if (value >= low && value <= high) return;
  if (low == high) fail(Status::InvalidParam, name, " is ", +value, "; it must be ", +low);
  fail(Status::InvalidParam, name, " is ", +value, "; it must be from ", +low, " to ", +high);
}

inline void check_zero(const char* name, uint64_t value) {
  check_range<uint64_t>(name, value, 0, 0);
}

}  // namespace hostnpu::api
