// Mixture of experts: sorting tokens by expert, and the way back. A token has k copies, and
// sortedIndices gives the row of each. A row past those that were kept counts as zero.
#include "kernels/indexing.h"
#include "kernels/positions.h"
#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/experts.plans.h"
#include "ops/fill.plans.h"
#include "ops/indexing.plans.h"

namespace hostnpu::ops {
namespace {

// The kernel that sums rows goes through this many columns at least, to fill a cache line.
constexpr int64_t kFewestColumns = 16;

// sortedIndices as [tokens, k], once a step has checked its values.
Tensor checked_rows(Plan& plan, const Tensor& sorted_indices, int64_t k, int64_t kept) {
  const int64_t copies = sorted_indices.numel();
  const int64_t tokens = k > 0 ? copies / k : 0;
  if (tokens * k != copies) {
    refuse("sortedIndices has ", copies, " entries, but must have ", k, " for each token.");
  }
  plan.then([=](const Memory& memory) {
    kernels::check_indices(memory(sorted_indices),
                           kernels::IndexedAxis{0, std::max(copies, kept), 1});
  });
  return plan.contiguous(sorted_indices, sorted_indices.dtype).view({tokens, k});
}

Tensor checked_rows(Plan& plan, const Tensor& sorted_indices, const OptionalTensor& probs,
                    std::span<const int64_t> restore_shape, int64_t kept) {
  if (probs) require_shape(sorted_indices, {probs->numel()});
  if (!restore_shape.empty()) lacks("restoreShape is not implemented.");
  return checked_rows(plan, sorted_indices, probs ? probs->shape[1] : 1, kept);
}

// [tokens, k, width] in float32.
Tensor fetch_copies(Plan& part, const Tensor& permuted, const Tensor& rows) {
  const Dims shape{rows.shape[0], rows.shape[1], permuted.shape[1]};
  const Tensor copies = part.scratch(DType::Float, shape);
  const Scalar last(permuted.shape[0] - 1);
  if (permuted.shape[0] == 0) {
    part.append(inplace_zero(copies));
    return copies;
  }
  const Tensor within = part.scratch(DType::Int64, rows.shape);
  const Tensor kept = part.scratch(DType::Bool, rows.shape);
  const Tensor fetched =
      permuted.dtype == DType::Float ? copies : part.scratch(permuted.dtype, shape);
  part.append(map<"clamp_max">(DType::Int64, within, rows, last));
  part.append(test<"le">(DType::Int64, kept, rows, last));
  part.append(embedding(permuted, within, fetched));
  part.append(map<"where">(DType::Float, copies, kept.unsqueeze(2), fetched, Scalar(0.0)));
  return copies;
}

// out[token] = the sum of its copies, each times its probability.
void sum_copies(Plan& plan, const Tensor& permuted, const Tensor& rows, const OptionalTensor& probs,
                const Tensor& out) {
  const int64_t width = permuted.shape[1];
  require_shape(out, {rows.shape[0], width});
  for_each_block(plan, {rows.shape[0]}, rows.shape[1] * width, [=](const Block& block) {
    Plan part;
    const Tensor copies = fetch_copies(part, permuted, block(rows));
    if (probs) part.append(map<"mul">(DType::Float, copies, copies, block(*probs).unsqueeze(2)));
    sum_into(part, block(out).unsqueeze(1), copies, /*accumulates=*/false);
    return part;
  });
}

// The transpose of sum_copies. Any token may add to any row, so its blocks are of columns.
void spread_to_copies(Plan& plan, const Tensor& grad, const Tensor& rows,
                      const OptionalTensor& probs, const Tensor& out) {
  const int64_t every_row = std::max(rows.numel(), out.shape[0]);
  const int64_t column_cost = std::min(2 * every_row, kBlockElements / kFewestColumns);
  for_each_block(plan, {grad.shape[1]}, column_cost, [=](const Block& block) {
    Plan part;
    const int64_t width = block.sizes[0];
    const Tensor columns = grad.narrow(1, block.starts[0], width).unsqueeze(1);
    const Tensor terms = part.scratch(DType::Float, {rows.shape[0], rows.shape[1], width});
    part.copy(terms, columns);
    if (probs) part.append(map<"mul">(DType::Float, terms, terms, probs->unsqueeze(2)));
    const Tensor sums = part.scratch(DType::Float, {every_row, width});
    part.append(embedding_dense_backward(terms, rows, every_row, -1, false, sums));
    part.copy(out.narrow(1, block.starts[0], width), sums.narrow(0, 0, out.shape[0]));
    return part;
  });
}

}  // namespace

Plan moe_token_permute(const Tensor& tokens, const Tensor& indices, int64_t num_out_tokens,
                       bool /*padded_mode*/, const Tensor& permuted_tokens,
                       const Tensor& sorted_indices) {
  Dims expected = indices.shape;
  expected[0] = tokens.shape[0];
  require_shape(indices, expected);
  const int64_t copies = indices.numel();
  const int64_t k = indices.rank() == 2 ? indices.shape[1] : 1;
  const int64_t kept = num_out_tokens > 0 ? std::min(num_out_tokens, copies)
                                          : std::max<int64_t>(copies + num_out_tokens, 0);
  require_shape(permuted_tokens, {kept, tokens.shape[1]});
  require_shape(sorted_indices, {copies});

  Plan plan;
  const Tensor experts = plan.contiguous(indices, DType::Int64);
  const Tensor sources = plan.scratch(DType::Int64, {copies});
  const Tensor rows = plan.contiguous_output(sorted_indices, DType::Int32);
  plan.then([=](const Memory& memory) {
    const std::span order(memory(sources).as<int64_t>(), copies);
    kernels::stable_order(order, std::span(memory(experts).as<const int64_t>(), copies));
    auto* const row_of_copy = memory(rows).as<int32_t>();
    for (int64_t row = 0; row < copies; ++row) {
      row_of_copy[order[row]] = static_cast<int32_t>(row);
      order[row] /= k;
    }
  });
  plan.append(embedding(tokens, sources.narrow(0, 0, kept), permuted_tokens));
  return plan;
}

Plan moe_token_permute_grad(const Tensor& grad_permuted, const Tensor& sorted_indices,
                            int64_t num_topk, bool /*padded_mode*/, const Tensor& grad_tokens) {
  if (num_topk < 1) refuse("numTopk is ", num_topk, ", but must be at least 1.");
  Plan plan;
  const Tensor rows = checked_rows(plan, sorted_indices, num_topk, grad_permuted.shape[0]);
  sum_copies(plan, grad_permuted, rows, std::nullopt, grad_tokens);
  return plan;
}

Plan moe_token_unpermute(const Tensor& permuted_tokens, const Tensor& sorted_indices,
                         const OptionalTensor& probs, bool /*padded_mode*/,
                         std::span<const int64_t> restore_shape, const Tensor& out) {
  Plan plan;
  const Tensor rows =
      checked_rows(plan, sorted_indices, probs, restore_shape, permuted_tokens.shape[0]);
  sum_copies(plan, permuted_tokens, rows, probs, out);
  return plan;
}

Plan moe_token_unpermute_grad(const OptionalTensor& permuted_tokens, const Tensor& grad,
                              const Tensor& sorted_indices, const OptionalTensor& probs,
                              bool /*padded_mode*/, std::span<const int64_t> restore_shape,
                              const Tensor& grad_permuted, const OptionalTensor& grad_probs) {
  Plan plan;
  const Tensor rows =
      checked_rows(plan, sorted_indices, probs, restore_shape, grad_permuted.shape[0]);
  const int64_t width = grad_permuted.shape[1];
  require_shape(grad, {rows.shape[0], width});
  spread_to_copies(plan, grad, rows, probs, grad_permuted);
  if (!probs || !grad_probs) return plan;

  const Tensor permuted = require_given(permuted_tokens, "permutedTokens", "for gradProbs");
  require_shape(permuted, grad_permuted.shape);
  require_shape(*grad_probs, probs->shape);
  for_each_block(plan, {rows.shape[0]}, rows.shape[1] * width,
                 [=, out = *grad_probs](const Block& block) {
                   Plan part;
                   const Tensor copies = fetch_copies(part, permuted, block(rows));
                   part.append(map<"mul">(DType::Float, copies, copies, block(grad).unsqueeze(1)));
                   sum_into(part, block(out).unsqueeze(2), copies, /*accumulates=*/false);
                   return part;
                 });
  return plan;
}

}  // namespace hostnpu::ops
