#include "ops/checks.h"

#include <algorithm>

namespace hostnpu::ops {

void require_shape(const Tensor& tensor, const Dims& expected) {
  if (tensor.shape == expected) return;
  refuse(tensor.name, " has shape ", tensor.shape, ", but must have shape ", expected, '.');
}

void require_dtype(const Tensor& tensor, DType expected) {
  if (tensor.dtype == expected) return;
  refuse(tensor.name, " has dtype ", tensor.dtype, ", but must have dtype ", expected, '.');
}

void require_broadcasts_to(const Tensor& tensor, const Tensor& target) {
  if (tensor.shape == target.shape || broadcast(tensor.shape, target.shape) == target.shape) return;
  refuse(tensor.name, " has shape ", tensor.shape, ", which does not broadcast to the shape of ",
         target.name, ", ", target.shape, '.');
}

void require_castable(DType result, const Tensor& out) {
  if (can_cast(result, out.dtype)) return;
  refuse(out.name, " has dtype ", out.dtype, ", but the result type ", result,
         " can only be cast to its own kind or a higher one (bool, integer, floating, complex).");
}

void require_fits(std::string_view name, const Scalar& value, DType dtype) {
  if (value.fits(dtype)) return;
  refuse(name, " is ", value, ", which cannot be converted to type ", dtype, " without overflow.");
}

int checked_axis(std::string_view name, int64_t axis, int rank) {
  const int count = std::max(rank, 1);
  if (axis < -count || axis >= count) {
    refuse(name, " is ", axis, ", but must be in the range [", -count, ", ", count - 1, "].");
  }
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

}  // namespace hostnpu::ops
