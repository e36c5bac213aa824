// Checks that many entry points share.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace hostnpu::api {

// The operator API has a status and a wording of its own for a null pointer.
template <class Pointer>
void require_pointer(std::string_view name, Pointer pointer) {
  if (pointer == nullptr) fail(Status::NullArgument, name, " is null, but is required.");
}

// The rest are for the runtime's functions.
template <class Pointer>
void check_not_null(Pointer pointer, const char* name) {
  if (pointer == nullptr) fail(Status::InvalidParam, name, " is null");
}

template <class T>
T& required(T* pointer, const char* name) {
  check_not_null(pointer, name);
  return *pointer;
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
