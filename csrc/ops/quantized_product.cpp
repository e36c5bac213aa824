#include "ops/quantized_product.h"

#include <bit>
#include <cmath>

#include "kernels/quantized_matmul.h"
#include "ops/blocks.h"
#include "ops/codes.h"
#include "ops/elementwise.h"
#include "ops/fused.plans.h"
#include "ops/matmul.h"
#include "ops/product.plans.h"
#include "ops/quantized_product.plans.h"

namespace hostnpu::ops {
namespace {

// A packed parameter has a float's top 19 bits in its low half, and above them a signed offset.
constexpr uint32_t kPackedScaleBits = 0xFFFFE000;
constexpr int kPackedOffsetShift = 37;
constexpr int kPackedOffsetBits = 9;
constexpr uint64_t kPackedSignedFlag = uint64_t{1} << 46;

struct ColumnTerms {
  OptionalTensor scale{};
  OptionalTensor addend{};
};

ColumnTerms unpack_parameters(Plan& plan, Tensor given, int64_t columns, bool has_offset) {
  given.dtype = DType::Int64;
  const Tensor words = for_each_column(plan, given, columns, DType::Int64);
  const Tensor scales = plan.scratch(DType::Float, {columns});
  const Tensor offsets = plan.scratch(DType::Float, {columns});
  plan.then([=](const Memory& memory) {
    const auto* const from = memory(words).as<const uint64_t>();
    auto* const scale = memory(scales).as<float>();
    auto* const offset = memory(offsets).as<float>();
    for (int64_t j = 0; j < columns; ++j) {
      scale[j] = std::bit_cast<float>(static_cast<uint32_t>(from[j]));
      const auto top =
          static_cast<int64_t>(from[j] << (64 - kPackedOffsetShift - kPackedOffsetBits));
      offset[j] = static_cast<float>(top >> (64 - kPackedOffsetBits));
    }
  });
  return {scales, has_offset ? OptionalTensor(offsets) : std::nullopt};
}

}  // namespace

Plan integer_linear(const Tensor& x, const Tensor& weight, const IntegerTerms& terms,
                    const Tensor& out) {
  require_shape(out, matmul_shape(x, weight));
  const int64_t columns = out.shape[1];
  if (terms.row_scale) require_shape(*terms.row_scale, {out.shape[0]});
  Plan plan;
  ColumnTerms staged;
  if (terms.scale && category_of(terms.scale->dtype) == Category::Integer) {
    staged = unpack_parameters(plan, *terms.scale, columns, out.dtype == DType::Int8);
  } else if (terms.scale) {
    staged.scale = for_each_column(plan, *terms.scale, columns, DType::Float);
  }
  OptionalTensor integer_bias;
  if (terms.bias && terms.bias->dtype == DType::Int32) {
    integer_bias = for_each_column(plan, *terms.bias, columns, DType::Int32);
  } else if (terms.bias) {
    staged.addend = for_each_column(plan, *terms.bias, columns, DType::Float);
  }
  if (terms.offset) staged.addend = for_each_column(plan, *terms.offset, columns, DType::Float);
  plan.then([=, row_scale = terms.row_scale](const Memory& memory) {
    kernels::integer_matmul(kernels::IntegerMatmul{
        memory(out), nibbles(memory, x), nibbles(memory, weight), memory(integer_bias),
        memory(staged.scale), memory(row_scale), memory(staged.addend)});
  });
  return plan;
}

Plan weight_quantized_linear(const Tensor& x, const Tensor& weight, const Tensor& scale,
                             const OptionalTensor& offset, const OptionalTensor& bias,
                             int64_t group, const Tensor& out) {
  require_shape(out, matmul_shape(x, weight));
  if (group < 0 || group % 32 != 0)
    refuse("The group size is ", group, ", but must be a multiple of 32.");
  const int64_t rows = group == 0 ? std::max<int64_t>(weight.shape[0], 1) : group;
  const Dims shape{group == 0 ? 1 : (weight.shape[0] + rows - 1) / rows, out.shape[1]};
  const auto by_group = [&](const Tensor& given) {
    if (given.with_rank(2).shape != shape && (group != 0 || given.numel() != 1))
      require_shape(given, shape);
    return given.expand(shape);
  };
  if (offset) require_shape(*offset, scale.shape);
  Plan plan;
  const OptionalTensor addend =
      bias ? OptionalTensor(for_each_column(plan, *bias, shape[1], DType::Float)) : std::nullopt;
  plan.then(
      [=, scales = by_group(scale),
       offsets = offset ? OptionalTensor(by_group(*offset)) : std::nullopt](const Memory& memory) {
        kernels::weight_quantized_matmul(
            kernels::WeightQuantizedMatmul{memory(out), memory(x), nibbles(memory, weight),
                                           memory(scales), memory(offsets), memory(addend), rows});
      });
  return plan;
}

Plan quant_matmul_v5(const Tensor& x1, const Tensor& x2, const OptionalTensor& x1_scale,
                     const Tensor& x2_scale, const OptionalTensor& x2_offset,
                     const OptionalTensor& bias, bool transpose_x1, bool transpose_x2,
                     const Tensor& out) {
  const auto operand = [](const Tensor& given, bool transposes) {
    const Tensor codes = unpacked(given, DType::Int4);
    return transposes ? codes.transpose(codes.rank() - 2, codes.rank() - 1) : codes;
  };
  const Tensor a = operand(x1, transpose_x1);
  const Tensor b = operand(x2, transpose_x2);
  require_shape(out, matmul_shape(a, b));
  const Dims batches = out.shape.slice(0, out.rank() - 2);
  const bool has_batched_bias = bias && bias->rank() == 3;
  if (has_batched_bias)
    require_shape(*bias, {out.rank() == 3 ? batches[0] : 1, 1, out.shape.back()});
  const auto one_product = [=](const Block& block) {
    const auto matrix = [&](const Tensor& tensor) {
      Tensor view = block(tensor.with_rank(out.rank()));
      while (view.rank() > 2) view = view.select(0, 0);
      return view;
    };
    return integer_linear(matrix(a), matrix(b),
                          {x2_scale, x1_scale, has_batched_bias ? matrix(*bias) : bias, x2_offset},
                          matrix(out));
  };
  Plan plan;
  for_each_block(plan, batches, kBlockElements, one_product);
  return plan;
}

Plan weight_quant_batch_matmul_v2(const Tensor& x, const Tensor& weight,
                                  const Tensor& antiquant_scale,
                                  const OptionalTensor& antiquant_offset,
                                  const OptionalTensor& bias, int32_t antiquant_group_size,
                                  const Tensor& y) {
  return weight_quantized_linear(x, unpacked(weight, DType::Int4), antiquant_scale,
                                 antiquant_offset, bias, antiquant_group_size, y);
}

Plan trans_quant_param_v2(const Tensor& scale, const OptionalTensor& offset, const Tensor& out) {
  const int64_t columns = std::max(scale.numel(), offset ? offset->numel() : 0);
  if (out.numel() != columns) require_shape(out, {columns});
  Plan plan;
  const Tensor scales = for_each_column(plan, scale, columns, DType::Float);
  const OptionalTensor offsets =
      offset ? OptionalTensor(for_each_column(plan, *offset, columns, DType::Float)) : std::nullopt;
  const Tensor words = plan.contiguous_output(out, out.dtype);
  plan.then([=](const Memory& memory) {
    constexpr float kLimit = 1 << (kPackedOffsetBits - 1);
    for (int64_t j = 0; j < columns; ++j) {
      const float given = offsets ? std::nearbyint(memory(*offsets).as<float>()[j]) : 0;
      const auto shift = static_cast<int64_t>(std::fmin(std::fmax(given, -kLimit), kLimit - 1));
      memory(words).as<uint64_t>()[j] =
          (memory(scales).as<uint32_t>()[j] & kPackedScaleBits) | kPackedSignedFlag |
          (shift & ((1 << kPackedOffsetBits) - 1)) << kPackedOffsetShift;
    }
  });
  return plan;
}

Plan grouped_matmul_swiglu_quant_v2(const Tensor& x, const TensorList& weight,
                                    const TensorList& weight_scale, const Tensor& x_scale,
                                    const Tensor& group_list, int64_t group_list_type,
                                    const Tensor& output, const Tensor& output_scale) {
  if (weight.empty()) refuse("weight is an empty list, but must hold a tensor.");
  require_even_axis(weight[0], weight[0].rank() - 1);
  const int64_t width = weight[0].shape.back() / 2;
  require_shape(output, {x.shape[0], width});
  require_shape(output_scale, {x.shape[0]});
  Plan plan;
  const Tensor products = plan.scratch(DType::Float, {x.shape[0], 2 * width});
  plan.append(grouped_matmul_v5({x}, weight, {}, weight_scale, {}, {}, {x_scale}, group_list, 3, 0,
                                group_list_type, {products}));
  for_each_block(plan, {x.shape[0]}, width, [=](const Block& block) {
    Plan part;
    const Tensor values = part.scratch(DType::Float, block(output).shape);
    part.append(swi_glu(block(products), -1, values));
    quantize_rows(part, block(output), block(output_scale), values);
    return part;
  });
  return plan;
}

}  // namespace hostnpu::ops
