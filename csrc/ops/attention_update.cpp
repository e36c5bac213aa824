// Joins attention over several parts of the keys.
#include <cmath>

#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/inference_attention.plans.h"

namespace hostnpu::ops {

Plan attention_update(const TensorList& lse, const TensorList& local_out, int64_t /*update_type*/,
                      const Tensor& out, const OptionalTensor& lse_out) {
  constexpr size_t kMostParts = 16;
  if (lse.empty() || lse.size() > kMostParts || lse.size() != local_out.size()) {
    refuse("lse has ", lse.size(), " tensors and localOut has ", local_out.size(),
           ", but both must have one number from 1 to ", kMostParts, '.');
  }
  const Dims rows{local_out[0].shape[0]};
  for (const Tensor& each : lse) require_shape(each, rows);
  for (const Tensor& each : local_out) require_shape(each, local_out[0].shape);
  require_shape(out, local_out[0].shape);
  const OptionalTensor total = lse_out && lse_out->numel() > 0 ? lse_out : std::nullopt;
  if (total) require_shape(*total, rows);
  Plan plan;
  for_each_block(plan, rows, out.shape[1], [=](const Block& block) {
    Plan part;
    const Tensor largest = part.scratch(DType::Float, block.sizes);
    const Tensor weight = part.scratch(DType::Float, block.sizes);
    const Tensor weights = part.scratch(DType::Float, block.sizes);
    const Tensor sums = part.scratch(DType::Float, block(out).shape);
    // From a finite number, so that a row whose parts are all empty gives zeros.
    part.append(inplace_fill_scalar(largest, Scalar(-0x1p127)));
    for (const Tensor& each : lse)
      part.append(map<"clamp_min">(DType::Float, largest, largest, block(each)));
    part.append(inplace_zero(weights));
    part.append(inplace_zero(sums));
    for (size_t index = 0; index < lse.size(); ++index) {
      part.append(map<"sub">(DType::Float, weight, block(lse[index]), largest));
      part.append(map<"exp">(DType::Float, weight, weight));
      part.append(map<"add">(DType::Float, weights, weights, weight));
      part.append(map<"add_scaled">(DType::Float, sums, sums, block(local_out[index]),
                                    weight.unsqueeze(1)));
    }
    if (total) {
      part.append(map<"log">(DType::Float, weight, weights));
      part.append(map<"add">(DType::Float, block(*total), weight, largest));
    }
    part.append(map<"clamp_min">(DType::Float, weights, weights, Scalar(1.0)));
    part.append(map<"div">(DType::Float, block(out), sums, weights.unsqueeze(1)));
    return part;
  });
  return plan;
}

}  // namespace hostnpu::ops
