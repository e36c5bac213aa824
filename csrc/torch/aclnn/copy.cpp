#include "torch/aclnn/copy.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>

#include <algorithm>

#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_neg.h"
#include "torch/aclnn/borrowed.h"
#include "torch/aclnn/launch.h"
#include "torch/aclnn/repeat.h"
#include "torch/rules/modes.h"
#include "torch/tensor/constant.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

at::Tensor empty_as(const at::Tensor& tensor, c10::ScalarType dtype) {
  return empty(tensor.sizes(), dtype, tensor.device().index());
}

// For tensors with more axes than an operator takes. Each call of `copy` gets one fewer.
void slice_by_slice(void (*copy)(const at::Tensor&, const at::Tensor&),
                    const at::Tensor& destination, const at::Tensor& source) {
  const c10::IntArrayRef sizes = destination.sizes();
  const int64_t axis = std::min_element(sizes.begin(), sizes.end()) - sizes.begin();
  const at::Tensor expanded = source.expand(sizes);
  for (int64_t i = 0; i < sizes[axis]; ++i) {
    copy(destination.select(axis, i), expanded.select(axis, i));
  }
}

// Takes any rank. Whether that is allowed is a chip rule.
void copy_values(const at::Tensor& destination, const at::Tensor& source) {
  if (destination.dim() > kMaxOperatorRank) return slice_by_slice(copy_values, destination, source);
  launch(ACLNN(InplaceCopy), destination, source);
}

void cast_values(const at::Tensor& destination, const at::Tensor& source) {
  // One element of this dtype is two of the operator's.
  TORCH_CHECK(source.scalar_type() != c10::kFloat4_e2m1fn_x2 &&
                  destination.scalar_type() != c10::kFloat4_e2m1fn_x2,
              "A conversion from or to float4_e2m1fn_x2 changes the length of the last axis, so "
              "copy_ and to cannot do it. Use torch_npu.npu_dtype_cast.");
  // Cast refuses the program's own conversion at this rank, but not one that a kernel needs.
  if (destination.dim() > kMaxOperatorRank && InsideKernel::active()) {
    return slice_by_slice(cast_values, destination, source);
  }
  static const bool has_cast = chip_has("aclnnCast");
  if (!has_cast) return launch(ACLNN(InplaceCopy), destination, source);
  if (source.sizes() != destination.sizes()) {
    const at::Tensor cast = empty_as(source, destination.scalar_type());
    cast_values(cast, source);
    return copy_values(destination, cast);
  }
  // Cast takes these types only when contiguous.
  if ((source.scalar_type() == c10::kBool || source.is_complex()) && !source.is_contiguous()) {
    const at::Tensor packed = empty_as(source, source.scalar_type());
    copy_values(packed, source);
    return cast_values(destination, packed);
  }
  launch(ACLNN(Cast), source, destination.scalar_type(), destination);
}

void negate(const at::Tensor& tensor) { launch(ACLNN(Neg), tensor, tensor); }

void conjugate(const at::Tensor& tensor) {
  c10::DimVector strides(tensor.strides());
  for (int64_t& stride : strides) stride *= 2;
  const Relabelled imaginary{tensor, to_acl(c10::toRealValueType(tensor.scalar_type())),
                             tensor.sizes(), strides, 2 * tensor.storage_offset() + 1};
  launch(ACLNN(Neg), imaginary, imaginary);
}

void check_and_copy(const at::Tensor& destination, const at::Tensor& source) {
  at::assert_no_internal_overlap(destination);
  at::assert_no_partial_overlap(destination, source);
  if (source.sizes() != destination.sizes()) {
    const c10::DimVector shape = at::infer_size_dimvector(destination.sizes(), source.sizes());
    TORCH_CHECK(destination.sizes() == c10::IntArrayRef(shape), "output with shape ",
                destination.sizes(), " doesn't match the broadcast shape ",
                c10::IntArrayRef(shape));
  }
  if (source.scalar_type() == destination.scalar_type()) {
    copy_values(destination, source);
  } else {
    cast_values(destination, source);
  }
  // Operators see memory, not the lazy bits, so a difference between those is applied afterwards.
  if (source.is_neg() != destination.is_neg() && destination.scalar_type() != c10::kBool) {
    negate(destination);
  }
  if (source.is_conj() != destination.is_conj() && destination.is_complex()) conjugate(destination);
}

}  // namespace

void copy_on_device(const at::Tensor& destination, const at::Tensor& source) {
  static constexpr char kIdentity = 0;
  Results none;
  repeat_or_run(&kIdentity, Borrowed(destination, source).values(), none,
                [&] { check_and_copy(destination, source); });
}

at::Tensor converted(const at::Tensor& tensor, c10::ScalarType dtype, c10::Device device) {
  if (tensor.is_cpu()) return upload_constant(tensor.to(dtype), device.index());
  if (tensor.scalar_type() == dtype) return tensor;
  at::Tensor result = empty_as(tensor, dtype);
  copy_on_device(result, tensor);
  return result;
}

}  // namespace hostnpu::backend
