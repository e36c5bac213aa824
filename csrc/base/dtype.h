// Element types, sets of them, and the rules that combine them.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string_view>
#include <vector>

namespace hostnpu {

// The numbers are those of aclDataType.
enum class DType : int {
  Undefined = -1,
  Float = 0,
  Float16 = 1,
  Int8 = 2,
  Int32 = 3,
  UInt8 = 4,
  Int16 = 6,
  UInt16 = 7,
  UInt32 = 8,
  Int64 = 9,
  UInt64 = 10,
  Double = 11,
  Bool = 12,
  String = 13,
  Complex64 = 16,
  Complex128 = 17,
  BFloat16 = 27,
  Int4 = 29,
  UInt1 = 30,
  Complex32 = 33,
  HiFloat8 = 34,
  Float8E5M2 = 35,
  Float8E4M3FN = 36,
  Float8E8M0 = 37,
  Float6E3M2 = 38,
  Float6E2M3 = 39,
  Float4E2M1 = 40,
  Float4E1M2 = 41,
};

inline constexpr int kDTypeSlots = 42;

// In the order of promotion.
enum class Category : uint8_t { None, Bool, Integer, Floating, Complex };

struct DTypeInfo {
  std::string_view name;  // As the vendor's messages spell it; empty for an unassigned number.
  int bits = 0;
  Category category = Category::None;
};

inline constexpr std::array<DTypeInfo, kDTypeSlots> kDTypeInfo = [] {
  std::array<DTypeInfo, kDTypeSlots> table{};
  const auto row = [&](DType dtype, std::string_view name, int bits, Category category) {
    table[static_cast<int>(dtype)] = {name, bits, category};
  };
  row(DType::Float, "DT_FLOAT", 32, Category::Floating);
  row(DType::Float16, "DT_FLOAT16", 16, Category::Floating);
  row(DType::Int8, "DT_INT8", 8, Category::Integer);
  row(DType::Int32, "DT_INT32", 32, Category::Integer);
  row(DType::UInt8, "DT_UINT8", 8, Category::Integer);
  row(DType::Int16, "DT_INT16", 16, Category::Integer);
  row(DType::UInt16, "DT_UINT16", 16, Category::Integer);
  row(DType::UInt32, "DT_UINT32", 32, Category::Integer);
  row(DType::Int64, "DT_INT64", 64, Category::Integer);
  row(DType::UInt64, "DT_UINT64", 64, Category::Integer);
  row(DType::Double, "DT_DOUBLE", 64, Category::Floating);
  row(DType::Bool, "DT_BOOL", 8, Category::Bool);
  row(DType::String, "DT_STRING", 0, Category::None);
  row(DType::Complex64, "DT_COMPLEX64", 64, Category::Complex);
  row(DType::Complex128, "DT_COMPLEX128", 128, Category::Complex);
  row(DType::BFloat16, "DT_BFLOAT16", 16, Category::Floating);
  row(DType::Int4, "DT_INT4", 4, Category::Integer);
  row(DType::UInt1, "DT_UINT1", 1, Category::Integer);
  row(DType::Complex32, "DT_COMPLEX32", 32, Category::Complex);
  row(DType::HiFloat8, "DT_HIFLOAT8", 8, Category::Floating);
  row(DType::Float8E5M2, "DT_FLOAT8_E5M2", 8, Category::Floating);
  row(DType::Float8E4M3FN, "DT_FLOAT8_E4M3FN", 8, Category::Floating);
  row(DType::Float8E8M0, "DT_FLOAT8_E8M0", 8, Category::Floating);
  row(DType::Float6E3M2, "DT_FLOAT6_E3M2", 6, Category::Floating);
  row(DType::Float6E2M3, "DT_FLOAT6_E2M3", 6, Category::Floating);
  row(DType::Float4E2M1, "DT_FLOAT4_E2M1", 4, Category::Floating);
  row(DType::Float4E1M2, "DT_FLOAT4_E1M2", 4, Category::Floating);
  return table;
}();

// Any number is allowed: one that names no type has an empty name and no bits.
constexpr DTypeInfo info(DType dtype) {
  const int slot = static_cast<int>(dtype);
  return slot >= 0 && slot < kDTypeSlots ? kDTypeInfo[slot] : DTypeInfo{};
}

constexpr int bits_of(DType dtype) { return info(dtype).bits; }
constexpr Category category_of(DType dtype) { return info(dtype).category; }

// The bytes of one element, rounded up.
constexpr int64_t size_of(DType dtype) { return (bits_of(dtype) + 7) / 8; }

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) mask_ |= bit(dtype);
  }

  constexpr bool contains(DType dtype) const { return (mask_ & bit(dtype)) != 0; }
  constexpr bool empty() const { return mask_ == 0; }
  // Bit n stands for the dtype numbered n.
  constexpr uint64_t mask() const { return mask_; }
  std::vector<DType> members() const;

  constexpr DTypeSet operator|(DTypeSet other) const { return from_mask(mask_ | other.mask_); }
  constexpr DTypeSet operator&(DTypeSet other) const { return from_mask(mask_ & other.mask_); }
  constexpr DTypeSet operator-(DTypeSet other) const { return from_mask(mask_ & ~other.mask_); }

 private:
  static constexpr uint64_t bit(DType dtype) {
    const int slot = static_cast<int>(dtype);
    return slot >= 0 && slot < kDTypeSlots ? uint64_t{1} << slot : 0;
  }
  static constexpr DTypeSet from_mask(uint64_t mask) {
    DTypeSet set;
    set.mask_ = mask;
    return set;
  }

  uint64_t mask_ = 0;
};

// The named sets that chips and operator rows are written in.
namespace dtypes {
inline constexpr DTypeSet kBool{DType::Bool};
inline constexpr DTypeSet kInt8{DType::Int8};
inline constexpr DTypeSet kUInt8{DType::UInt8};
inline constexpr DTypeSet kInt16{DType::Int16};
inline constexpr DTypeSet kInt32{DType::Int32};
inline constexpr DTypeSet kInt64{DType::Int64};
inline constexpr DTypeSet kUInt64{DType::UInt64};
inline constexpr DTypeSet kFloat16{DType::Float16};
inline constexpr DTypeSet kBFloat16{DType::BFloat16};
inline constexpr DTypeSet kFloat{DType::Float};
inline constexpr DTypeSet kDouble{DType::Double};
inline constexpr DTypeSet kComplex32{DType::Complex32};
inline constexpr DTypeSet kComplex64{DType::Complex64};
inline constexpr DTypeSet kComplex128{DType::Complex128};
inline constexpr DTypeSet kInt4{DType::Int4};
inline constexpr DTypeSet kHiFloat8{DType::HiFloat8};
inline constexpr DTypeSet kE8M0{DType::Float8E8M0};

inline constexpr DTypeSet kIndex = kInt32 | kInt64;
inline constexpr DTypeSet kIntegers = kIndex | DTypeSet{DType::Int8, DType::UInt8, DType::Int16};
inline constexpr DTypeSet kHalves = kFloat16 | kBFloat16;
inline constexpr DTypeSet kFloats = kFloat | kHalves;  // Those that compute in float32.
inline constexpr DTypeSet kReal = kIntegers | kFloats | kDouble;
inline constexpr DTypeSet kComplex{DType::Complex64, DType::Complex128};
inline constexpr DTypeSet kFloat8{DType::HiFloat8, DType::Float8E5M2, DType::Float8E4M3FN};
inline constexpr DTypeSet kFloat4{DType::Float4E2M1, DType::Float4E1M2};

// The three sets of the vendor's reference pages.
inline constexpr DTypeSet kBase = kBool | kIntegers | kFloat16 | kFloat | kDouble | kComplex;
inline constexpr DTypeSet kWide{DType::UInt16, DType::UInt32, DType::UInt64};
inline constexpr DTypeSet kLow = kComplex32 | kFloat8 | kFloat4 | kInt4;

inline constexpr DTypeSet kEvery = [] {
  DTypeSet every;
  for (int slot = 0; slot < kDTypeSlots; ++slot) {
    if (!kDTypeInfo[slot].name.empty()) every = every | DTypeSet{static_cast<DType>(slot)};
  }
  return every;
}();
}  // namespace dtypes

// The type that two tensors are converted to before arithmetic, if there is one.
std::optional<DType> promote(DType a, DType b);

// The same for a tensor and a host scalar, which only matters through its category.
DType promote_with_scalar(DType tensor, Category scalar);

// Whether a result may be stored in an output: never into a lower category.
constexpr bool can_cast(DType from, DType to) { return category_of(from) <= category_of(to); }

std::ostream& operator<<(std::ostream& stream, DType dtype);
std::ostream& operator<<(std::ostream& stream, DTypeSet set);

}  // namespace hostnpu
