#include <array>
#include <cmath>

#include "ops/blocks.h"
#include "ops/cast.plans.h"
#include "ops/elementwise.h"
#include "ops/quantization.plans.h"
#include "ops/reduce.plans.h"

namespace hostnpu::ops {

Plan dynamic_quant(const Tensor& x, const OptionalTensor& smooth_scales, const Tensor& y,
                   const Tensor& scale) {
  const Dims rows = x.shape.slice(0, x.rank() - 1);
  if (smooth_scales) require_shape(*smooth_scales, {x.shape.back()});
  require_shape(y, x.shape);
  require_shape(scale, rows);
  Plan plan;
  for_each_block(plan, rows, x.shape.back(), [=](const Block& block) {
    Plan part;
    Tensor values = part.scratch(DType::Float, block(x).shape);
    values.name = x.name;
    const Tensor scales = block(scale).unsqueeze(rows.size());
    part.append(smooth_scales ? map<"mul">(DType::Float, values, block(x), *smooth_scales)
                              : inplace_copy(values, block(x)));
    part.append(linalg_vector_norm(values, Scalar(HUGE_VAL), std::array<int64_t, 1>{-1},
                                   /*keep_dim=*/true, DType::Float, scales));
    part.append(map<"div">(DType::Float, scales, scales, Scalar(127.0)));
    part.append(map<"quantize">(DType::Float, values, values, scales));
    part.copy(block(y), values);
    return part;
  });
  return plan;
}

}  // namespace hostnpu::ops
