#include "ops/checks.h"

#include <algorithm>

namespace hostnpu::ops {

void require_shape(const Tensor& tensor, const Dims& expected) {
  if (tensor.shape == expected) return;
  refuse(tensor.name, " has shape ", tensor.shape, ", but must have shape ", expected, '.');
}

void require_dtype(const Tensor& tensor, DType expected) {
  require_dtype(tensor.name, tensor.dtype, expected);
}

void require_dtype(std::string_view name, DType dtype, DType expected) {
  if (dtype != expected)
    refuse(name, " has dtype ", dtype, ", but must have dtype ", expected, '.');
}

void require_one_element(const Tensor& tensor) {
  if (tensor.numel() == 1) return;
  refuse(tensor.name, " has shape ", tensor.shape, ", but must have one element.");
}

void require_even_axis(const Tensor& tensor, int axis) {
  if (tensor.rank() > 0 && tensor.shape[axis] % 2 == 0) return;
  refuse(tensor.name, " has shape ", tensor.shape, ", but must have an axis ", axis,
         " of even length.");
}

const Tensor& require_given(const OptionalTensor& tensor, std::string_view name,
                            std::string_view reason) {
  if (!tensor) fail(Status::NullArgument, name, " is null, but is needed ", reason, '.');
  return *tensor;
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
