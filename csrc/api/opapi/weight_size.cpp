#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "api/boundary.h"
#include "api/objects/objects.h"
#include "ops/checks.h"

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape,
                                             aclDataType /*dataType*/, uint64_t* weightTensorSize) {
  return hostnpu::api::guarded(__func__, [&] {
    constexpr uint64_t kTile = 16;
    hostnpu::api::require_pointer("tensorShape", tensorShape);
    hostnpu::api::require_pointer("weightTensorSize", weightTensorSize);
    const auto& shape = hostnpu::api::int_arrays.get("tensorShape", tensorShape);
    bool fits = shape.size() >= 2;
    uint64_t elements = 1;
    for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
      const auto size = static_cast<uint64_t>(shape[axis]);
      const uint64_t padded = axis + 2 < shape.size() ? size : (size + kTile - 1) / kTile * kTile;
      fits = shape[axis] >= 0 && !__builtin_mul_overflow(elements, padded, &elements);
    }
    if (!fits) {
      hostnpu::ops::refuse("tensorShape is [", hostnpu::join(shape),
                           "], but must be that of a tensor with at least 2 axes.");
    }
    *weightTensorSize = elements;
  });
}
