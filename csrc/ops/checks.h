// How a plan refuses its arguments, and the checks that many plans share.
#pragma once

#include <string_view>

#include "base/error.h"
#include "base/scalar.h"
#include "ops/tensor.h"

namespace hostnpu::ops {

// For arguments that are wrong on any device. Name the parameter, its value and what is accepted.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(Status::InvalidArgument, parts...);
}

// For a gap of ours: a card may well accept the call. PyTorch takes the host route instead.
template <class... Parts>
[[noreturn, gnu::cold]] void lacks(const Parts&... parts) {
  fail(Status::NotImplemented, parts...);
}

void require_shape(const Tensor& tensor, const Dims& expected);
void require_dtype(const Tensor& tensor, DType expected);
void require_dtype(std::string_view name, DType dtype, DType expected);
void require_one_element(const Tensor& tensor);
void require_even_axis(const Tensor& tensor, int axis);
void require_broadcasts_to(const Tensor& tensor, const Tensor& target);

// An optional argument that this call needs. `reason` follows "is needed".
const Tensor& require_given(const OptionalTensor& tensor, std::string_view name,
                            std::string_view reason);

// A result of dtype `result` may be stored in `out`.
void require_castable(DType result, const Tensor& out);

// The scalar parameter `name` can be stored in `dtype` without overflow.
void require_fits(std::string_view name, const Scalar& value, DType dtype);

// The axis that the parameter `name` means, counting from the end if negative. As in PyTorch, a
// tensor of rank 0 accepts 0 and -1.
int checked_axis(std::string_view name, int64_t axis, int rank);

}  // namespace hostnpu::ops
