#include "ops/codes.h"

#include <array>
#include <cmath>

#include "ops/elementwise.h"
#include "ops/reduce.plans.h"

namespace hostnpu::ops {

kernels::Nibbles nibbles(const Memory& memory, const Tensor& tensor) {
  return {memory(tensor), tensor.offset % 2 == 1};
}

Tensor unpacked(const Tensor& carrier, DType packed) {
  const DType usual = packed == DType::Int4 ? DType::Int32 : DType::UInt8;
  if (bits_of(packed) != 4 || carrier.dtype != usual) return carrier;
  int axis = carrier.rank() - 1;
  const auto is_dense = [&](int which) { return carrier.strides[which] == 1; };
  if (axis > 0 && !is_dense(axis) && is_dense(axis - 1)) --axis;
  if (axis < 0 || (!is_dense(axis) && carrier.shape[axis] > 1)) {
    refuse(carrier.name, " has shape ", carrier.shape, " and strides ", carrier.strides,
           ", but one of its last two axes must be contiguous to carry ", packed, '.');
  }
  const int count = bits_of(usual) / 4;
  Tensor view = carrier;
  view.dtype = packed;
  view.offset *= count;
  view.shape[axis] *= count;
  for (int each = 0; each < view.rank(); ++each)
    view.strides[each] = each == axis ? 1 : view.strides[each] * count;
  return view;
}

float largest_code(DType dtype) {
  switch (dtype) {
    case DType::Int4:
      return 7;
    case DType::Int8:
      return 127;
    case DType::UInt8:
      return 255;
    case DType::Int32:
      return 0x1.fffffep30F;
    case DType::Float4E1M2:
      return 1.75F;
    case DType::Float4E2M1:
      return 6;
    case DType::Float8E4M3FN:
      return 448;
    case DType::Float8E5M2:
      return 57344;
    case DType::HiFloat8:
      return 32768;
    default:
      lacks("Quantising to ", dtype, " is not implemented.");
  }
}

void store_codes(Plan& plan, const Tensor& out, const Tensor& values) {
  require_shape(out, values.shape);
  const double high = largest_code(out.dtype);
  if (category_of(out.dtype) == Category::Integer) {
    const double low = out.dtype == DType::UInt8 ? 0 : -high - 1;
    plan.append(map<"round_within">(DType::Float, values, values, Scalar(low), Scalar(high)));
  } else {
    plan.append(map<"clamp">(DType::Float, values, values, Scalar(-high), Scalar(high)));
  }
  if (bits_of(out.dtype) != 4) return plan.copy(out, values);
  plan.then(
      [=](const Memory& memory) { kernels::pack_nibbles(nibbles(memory, out), memory(values)); });
}

void quantize_rows(Plan& plan, const Tensor& out, const Tensor& scale, const Tensor& values,
                   double min_scale) {
  const Tensor scales = scale.unsqueeze(scale.rank());
  plan.append(linalg_vector_norm(values, Scalar(HUGE_VAL), std::array<int64_t, 1>{-1},
                                 /*keep_dim=*/true, DType::Float, scales));
  plan.append(map<"div">(DType::Float, scales, scales, Scalar(double{largest_code(out.dtype)})));
  if (min_scale > 0) plan.append(map<"clamp_min">(DType::Float, scales, scales, Scalar(min_scale)));
  plan.append(map<"in_units_of">(DType::Float, values, values, scales));
  store_codes(plan, out, values);
}

Tensor for_each_column(Plan& plan, const Tensor& given, int64_t columns, DType dtype) {
  Tensor vector = given.with_rank(1);
  while (vector.rank() > 1 && vector.shape[0] == 1) vector = vector.select(0, 0);
  if (vector.shape != Dims{1} && vector.shape != Dims{columns}) require_shape(given, {columns});
  return plan.contiguous(vector.expand({columns}), dtype);
}

}  // namespace hostnpu::ops
