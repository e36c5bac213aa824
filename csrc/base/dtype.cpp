#include "base/dtype.h"

#include <algorithm>
#include <ostream>

#include "base/text.h"

namespace hostnpu {
namespace {

DType component_of(DType dtype) {
  switch (dtype) {
    case DType::Complex32:
      return DType::Float16;
    case DType::Complex64:
      return DType::Float;
    case DType::Complex128:
      return DType::Double;
    default:
      return dtype;
  }
}

DType complex_of(DType component) {
  if (component == DType::Float16) return DType::Complex32;
  return component == DType::Double ? DType::Complex128 : DType::Complex64;
}

DType promote_real(DType a, DType b) {
  if (a == b) return a;
  if (category_of(a) != category_of(b)) return category_of(a) > category_of(b) ? a : b;
  if (bits_of(a) != bits_of(b)) return bits_of(a) > bits_of(b) ? a : b;
  // Equal widths and different types: INT8 with UINT8, or FLOAT16 with BF16.
  return category_of(a) == Category::Integer ? DType::Int16 : DType::Float;
}

}  // namespace

std::vector<DType> DTypeSet::members() const {
  std::vector<DType> found;
  for (int slot = 0; slot < kDTypeSlots; ++slot) {
    if (contains(static_cast<DType>(slot))) found.push_back(static_cast<DType>(slot));
  }
  return found;
}

std::optional<DType> promote(DType a, DType b) {
  if (a == b) return a;
  constexpr DTypeSet kMixable = dtypes::kBase | dtypes::kBFloat16 | dtypes::kComplex32;
  if (!kMixable.contains(a) || !kMixable.contains(b)) return std::nullopt;
  const DType real = promote_real(component_of(a), component_of(b));
  return std::max(category_of(a), category_of(b)) == Category::Complex ? complex_of(real) : real;
}

DType promote_with_scalar(DType tensor, Category scalar) {
  if (scalar <= category_of(tensor)) return tensor;
  if (scalar == Category::Integer) return DType::Int64;
  if (scalar == Category::Floating) return DType::Float;
  return tensor == DType::Double ? DType::Complex128 : DType::Complex64;
}

std::ostream& operator<<(std::ostream& stream, DType dtype) {
  if (dtype == DType::Undefined) return stream << "DT_UNDEFINED";
  if (info(dtype).name.empty()) return stream << "unknown dtype " << static_cast<int>(dtype);
  return stream << info(dtype).name;
}

std::ostream& operator<<(std::ostream& stream, DTypeSet set) {
  return stream << '[' << join(set.members()) << ']';
}

}  // namespace hostnpu
