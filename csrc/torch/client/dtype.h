// PyTorch's dtypes in the C API's terms.
#pragma once

#include <c10/core/ScalarType.h>

#include <optional>

#include "acl/acl_base.h"

namespace hostnpu::backend {

// ACL_DT_UNDEFINED if the API has no such type.
constexpr aclDataType to_acl(c10::ScalarType type) {
  using enum c10::ScalarType;
  // clang-format off
  switch (type) {
    case Bool: return ACL_BOOL;
    case Byte: return ACL_UINT8;
    case UInt16: return ACL_UINT16;
    case UInt32: return ACL_UINT32;
    case UInt64: return ACL_UINT64;
    case Char: return ACL_INT8;
    case Short: return ACL_INT16;
    case Int: return ACL_INT32;
    case Long: return ACL_INT64;
    case Half: return ACL_FLOAT16;
    case BFloat16: return ACL_BF16;
    case Float: return ACL_FLOAT;
    case Double: return ACL_DOUBLE;
    case ComplexHalf: return ACL_COMPLEX32;
    case ComplexFloat: return ACL_COMPLEX64;
    case ComplexDouble: return ACL_COMPLEX128;
    case Float8_e5m2: return ACL_FLOAT8_E5M2;
    case Float8_e4m3fn: return ACL_FLOAT8_E4M3FN;
    case Float8_e8m0fnu: return ACL_FLOAT8_E8M0;
    case Float4_e2m1fn_x2: return ACL_FLOAT4_E2M1;
    default: return ACL_DT_UNDEFINED;
  }
  // clang-format on
}

constexpr std::optional<c10::ScalarType> from_acl(aclDataType type) {
  for (int index = 0; type != ACL_DT_UNDEFINED && index < c10::NumScalarTypes; ++index) {
    const auto candidate = static_cast<c10::ScalarType>(index);
    if (to_acl(candidate) == type) return candidate;
  }
  return std::nullopt;
}

// For the C API's sets of dtypes, in which bit n stands for the aclDataType numbered n.
constexpr bool has_dtype(uint64_t set, c10::ScalarType type) {
  return to_acl(type) != ACL_DT_UNDEFINED && (set >> to_acl(type) & 1) != 0;
}

}  // namespace hostnpu::backend
