// Between floating values and their codes, with scales that are given or found in the values.
#include <array>
#include <cmath>

#include "kernels/quantized_matmul.h"
#include "ops/blocks.h"
#include "ops/cast.plans.h"
#include "ops/codes.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/pages.h"
#include "ops/quantization.plans.h"
#include "ops/reduce.plans.h"

namespace hostnpu::ops {
namespace {

Dims leading_axes(const Tensor& tensor) { return tensor.shape.slice(0, tensor.rank() - 1); }

Tensor codes_like(const Tensor& y, DType dtype, const Tensor& x) {
  Tensor codes = unpacked(y, dtype);
  require_dtype(codes, dtype);
  require_shape(codes, x.shape);
  return codes;
}

void require_nearest(std::string_view round_mode) {
  if (round_mode.empty() || round_mode == "rint" || round_mode == "round") return;
  lacks("roundMode is '", round_mode, "', but only rounding to the nearest is implemented.");
}

// A parameter with one value, or one for each position of an axis of x, that broadcasts to x.
Tensor along_axis(Plan& plan, const Tensor& given, const Tensor& x, int axis) {
  const bool is_placed = given.rank() == x.rank() && given.numel() == given.shape[axis];
  Tensor vector = for_each_column(plan, is_placed ? given.transpose(axis, x.rank() - 1) : given,
                                  x.shape[axis], DType::Float);
  while (vector.rank() < x.rank() - axis) vector = vector.unsqueeze(vector.rank());
  return vector.with_rank(x.rank());
}

Plan quantize_along(const Tensor& x, const Tensor& scales, const OptionalTensor& zero_points,
                    int64_t axis, int multiplications, const Tensor& codes) {
  const int along = scales.numel() == 1 && (!zero_points || zero_points->numel() == 1)
                        ? x.rank() - 1
                        : checked_axis("axis", axis, x.rank());
  Plan plan;
  const Tensor factors = along_axis(plan, scales, x, along);
  const OptionalTensor shifts =
      zero_points ? OptionalTensor(along_axis(plan, *zero_points, x, along)) : std::nullopt;
  for_each_block(plan, leading_axes(x), x.shape.back(), [=](const Block& block) {
    Plan part;
    const Tensor values = part.scratch(DType::Float, block(x).shape);
    part.append(multiplications == 0 ? map<"div">(DType::Float, values, block(x), block(factors))
                                     : map<"mul">(DType::Float, values, block(x), block(factors)));
    if (multiplications == 2) part.append(map<"mul">(DType::Float, values, values, block(factors)));
    if (shifts) part.append(map<"add">(DType::Float, values, values, block(*shifts)));
    store_codes(part, block(codes), values);
    return part;
  });
  return plan;
}

Plan quantize_by_row(const Tensor& x, const OptionalTensor& smooth, const Tensor& y,
                     const Tensor& scale, double min_scale = 0) {
  Plan plan;
  for_each_block(plan, leading_axes(x), x.shape.back(), [=](const Block& block) {
    Plan part;
    Tensor values = part.scratch(DType::Float, block(x).shape);
    values.name = x.name;
    part.append(smooth ? map<"mul">(DType::Float, values, block(x), *smooth)
                       : inplace_copy(values, block(x)));
    quantize_rows(part, block(y), block(scale), values, min_scale);
    return part;
  });
  return plan;
}

// `count` stretches of `width` from `first` on, with the last axis split to count them.
Tensor stretches(const Tensor& tensor, int64_t first, int64_t count, int64_t width) {
  const int axis = tensor.rank() - 1;
  Tensor view = tensor.narrow(axis, first, width).unsqueeze(axis);
  view.shape[axis] = count;
  return view;
}

// Calls visit(cut, first, count) for the whole blocks of a last axis, and then for a shorter rest.
template <class Visit>
void for_blocks_of(int64_t length, int64_t width, const Visit& visit) {
  const int64_t whole = length / width;
  const int64_t rest = length % width;
  if (whole > 0)
    visit([=](const Tensor& tensor) { return stretches(tensor, 0, whole, width); }, 0, whole);
  if (rest > 0)
    visit([=](const Tensor& tensor) { return stretches(tensor, length - rest, 1, rest); }, whole,
          1);
}

}  // namespace

Plan quantize(const Tensor& self, const Tensor& scales, const OptionalTensor& zero_points,
              DType y_dtype, int64_t axis, const Tensor& y) {
  const Tensor codes = codes_like(y, y_dtype, self);
  return quantize_along(self.with_rank(1), scales, zero_points, axis, 0, codes.with_rank(1));
}

Plan ascend_quant_v3(const Tensor& self, const Tensor& scales, const OptionalTensor& zero_points,
                     bool sqrt_mode, std::string_view round_mode, DType y_dtype, int64_t axis,
                     const Tensor& y) {
  require_nearest(round_mode);
  if (zero_points) require_shape(*zero_points, scales.shape);
  const DType dtype = y_dtype == DType::Int32 ? DType::Int4 : y_dtype;
  return quantize_along(self, scales, zero_points, axis > -2 ? -1 : axis, sqrt_mode ? 2 : 1,
                        codes_like(y, dtype, self));
}

Plan ascend_anti_quant(const Tensor& x, const Tensor& scale, const OptionalTensor& offset,
                       DType y_dtype, bool sqrt_mode, const Tensor& out) {
  Plan plan;
  Tensor codes = unpacked(bits_of(x.dtype) == 4 ? x : plan.contiguous(x, x.dtype), DType::Int4);
  if (!codes.is_contiguous())
    lacks("x is not contiguous, which is not implemented for ", x.dtype, '.');
  require_dtype(out, y_dtype);
  require_shape(out, codes.shape);
  if (offset) require_shape(*offset, scale.shape);
  const Dims matrix{leading_axes(out).product(), out.shape.back()};
  codes = codes.view(matrix);
  const Tensor factors = for_each_column(plan, scale, matrix[1], DType::Float);
  const OptionalTensor shifts =
      offset ? OptionalTensor(for_each_column(plan, *offset, matrix[1], DType::Float))
             : std::nullopt;
  const Tensor results = plan.contiguous_output(out, out.dtype).view(matrix);
  for_each_block(plan, {matrix[0]}, matrix[1], [=](const Block& block) {
    Plan part;
    const Tensor values = part.scratch(DType::Float, block(results).shape);
    part.then([values, rows = block(codes)](const Memory& memory) {
      kernels::widen_codes(memory(values), nibbles(memory, rows));
    });
    if (shifts) part.append(map<"add">(DType::Float, values, values, *shifts));
    if (sqrt_mode) part.append(map<"mul">(DType::Float, values, values, factors));
    part.append(map<"mul">(DType::Float, block(results), values, factors));
    return part;
  });
  return plan;
}

Plan dynamic_quant(const Tensor& x, const OptionalTensor& smooth_scales, const Tensor& y,
                   const Tensor& scale) {
  return dynamic_quant_v2(x, smooth_scales, std::nullopt, DType::Int8, y, scale);
}

Plan dynamic_quant_v2(const Tensor& x, const OptionalTensor& smooth_scales,
                      const OptionalTensor& group_index, DType dst_type, const Tensor& y,
                      const Tensor& scale) {
  const int64_t width = x.shape.back();
  if (smooth_scales)
    require_shape(*smooth_scales, group_index ? Dims{group_index->numel(), width} : Dims{width});
  const Tensor codes = codes_like(y, dst_type == DType::Int32 ? DType::Int4 : dst_type, x);
  require_shape(scale, leading_axes(x));
  if (!group_index) return quantize_by_row(x, smooth_scales, codes, scale);

  const Tensor smooth = require_given(smooth_scales, "smoothScales", "with groupIndex");
  const int64_t rows = scale.numel();
  Plan plan;
  const Tensor inputs = plan.contiguous(x, x.dtype).view({rows, width});
  const Tensor outputs =
      unpacked(plan.contiguous_output(y, y.dtype), codes.dtype).view({rows, width});
  const Tensor scales = plan.contiguous_output(scale, DType::Float).view({rows});
  const Tensor ends = plan.contiguous(*group_index, DType::Int64);
  plan.reserve(quantize_by_row(inputs, std::nullopt, outputs, scales));
  plan.then([=](const Memory& memory) {
    const auto listed = integers(memory, ends);
    if (listed.empty() || listed[0] < 0 || listed.back() != rows ||
        !std::ranges::is_sorted(listed)) {
      fail(Status::KernelFault, "groupIndex is [", join(listed),
           "], but must hold cumulative ends up to ", rows, '.');
    }
    for (int64_t group = 0, start = 0; group < std::ssize(listed); start = listed[group++]) {
      const auto of = [&](const Tensor& tensor) {
        return tensor.narrow(0, start, listed[group] - start);
      };
      memory.run(quantize_by_row(of(inputs), smooth.select(0, group), of(outputs), of(scales)));
    }
  });
  return plan;
}

Plan dynamic_block_quant(const Tensor& x, double min_scale, std::string_view round_mode,
                         DType y_dtype, int64_t row_block_size, int64_t col_block_size,
                         const Tensor& y, const Tensor& scale) {
  require_nearest(round_mode);
  if (row_block_size != 1)
    lacks("rowBlockSize is ", row_block_size, ", but only 1 is implemented.");
  Dims blocks = leading_axes(x);
  blocks.push_back((x.shape.back() + col_block_size - 1) / col_block_size);
  const Tensor codes = codes_like(y, y_dtype, x);
  require_shape(scale, blocks);
  Plan plan;
  for_blocks_of(x.shape.back(), col_block_size, [&](const auto& cut, int64_t first, int64_t count) {
    plan.append(quantize_by_row(cut(x), std::nullopt, cut(codes),
                                scale.narrow(x.rank() - 1, first, count), min_scale));
  });
  return plan;
}

Plan dynamic_mx_quant(const Tensor& input, int64_t axis, std::string_view round_mode, DType y_dtype,
                      int64_t block_size, const Tensor& y, const Tensor& mxscale) {
  if (round_mode != "rint")
    lacks("roundMode is '", round_mode, "', but only 'rint' is implemented.");
  const int along = checked_axis("axis", axis, input.rank());
  const int last = input.rank() - 1;
  const Tensor codes = codes_like(y, y_dtype, input);
  const int64_t pairs = (input.shape[along] + 2 * block_size - 1) / (2 * block_size);
  Dims shape = input.shape;
  shape[along] = pairs;
  shape.push_back(2);
  require_shape(mxscale, shape);
  Tensor bytes = mxscale.transpose(along, last);
  bytes.dtype = DType::UInt8;

  Plan plan;
  const Tensor values = plan.scratch(DType::Float, input.shape);
  const Tensor lines = values.transpose(along, last);
  Dims blocks = leading_axes(lines);
  blocks.push_back(2 * pairs);
  const Tensor exponents = plan.scratch(DType::Float, blocks);
  plan.copy(values, input);
  plan.append(inplace_zero(exponents));
  const double limit = largest_code(y_dtype);
  for_blocks_of(lines.shape.back(), block_size, [&](const auto& cut, int64_t first, int64_t count) {
    const Tensor shared = exponents.narrow(last, first, count).unsqueeze(last + 1);
    plan.append(linalg_vector_norm(cut(lines), Scalar(HUGE_VAL), std::array<int64_t, 1>{-1},
                                   /*keep_dim=*/true, DType::Float, shared));
    plan.append(map<"block_exponent">(DType::Float, shared, shared, Scalar(std::logb(limit))));
    plan.append(map<"under_exponent">(DType::Float, cut(lines), cut(lines), shared, Scalar(limit)));
  });
  store_codes(plan, codes, values);
  plan.copy(bytes, exponents.view(bytes.shape));
  return plan;
}

}  // namespace hostnpu::ops
