// Mixture of experts in inference: the copies of the tokens in the order of their experts, and
// back.
#include <algorithm>

#include "kernels/indexing.h"
#include "kernels/positions.h"
#include "ops/blocks.h"
#include "ops/codes.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/indexing.plans.h"
#include "ops/pages.h"
#include "ops/routing.plans.h"

namespace hostnpu::ops {
namespace {

std::span<int64_t> writable(const Memory& memory, const Tensor& scratch) {
  return {memory(scratch).as<int64_t>(), static_cast<size_t>(scratch.numel())};
}

enum class Counting : uint8_t { Running, Plain, Pairs };

// `experts` count from the start of the range, and those outside it equal `range`.
void count_tokens(std::span<int64_t> out, std::span<const int64_t> experts, int64_t first,
                  int64_t range, Counting counting) {
  std::vector<int64_t> counts(range + 1);
  for (const int64_t expert : experts) ++counts[expert];
  std::ranges::fill(out, 0);
  for (int64_t expert = 0, filled = 0, sum = 0; expert < range; ++expert) {
    sum += counts[expert];
    if (counting != Counting::Pairs) {
      out[expert] = counting == Counting::Running ? sum : counts[expert];
    } else if (counts[expert] > 0) {
      out[filled++] = first + expert;
      out[filled++] = counts[expert];
    }
  }
}

// Quantises each copy of a token, after the smoothing of its expert.
void quantize_copies(Plan& plan, const Tensor& x, const Tensor& tokens,
                     const OptionalTensor& smooth, const Tensor& experts, const Tensor& out,
                     const Tensor& scale) {
  for_each_block(plan, tokens.shape, 3 * x.shape[1], [=](const Block& block) {
    Plan part;
    const Tensor rows = part.scratch(x.dtype, block(out).shape);
    const Tensor values = part.scratch(DType::Float, rows.shape);
    part.append(embedding(x, block(tokens), rows));
    if (smooth) {
      const Tensor owners = part.scratch(DType::Int64, block.sizes);
      part.append(
          map<"clamp_max">(DType::Int64, owners, block(experts), Scalar(smooth->shape[0] - 1)));
      part.append(embedding(*smooth, owners, values));
      part.append(map<"mul">(DType::Float, values, values, rows));
    } else {
      part.copy(values, rows);
    }
    quantize_rows(part, block(out), block(scale), values);
    return part;
  });
}

}  // namespace

Plan moe_init_routing(const Tensor& x, const Tensor& row_idx, const Tensor& expert_idx,
                      int64_t active_num, const Tensor& expanded_x, const Tensor& expanded_row_idx,
                      const Tensor& expanded_expert_idx) {
  const int64_t tokens = x.shape[0];
  require_shape(expert_idx, {tokens, expert_idx.shape[1]});
  require_shape(row_idx, expert_idx.shape);
  const int64_t copies = expert_idx.numel();
  require_shape(expanded_x, {std::min(tokens, active_num) * expert_idx.shape[1], x.shape[1]});
  require_shape(expanded_row_idx, {copies});
  require_shape(expanded_expert_idx, {copies});
  Plan plan([=](const Memory& memory) {
    kernels::check_indices(memory(row_idx), kernels::IndexedAxis{0, copies, 1});
  });
  const Tensor experts = plan.contiguous(expert_idx, DType::Int64);
  const Tensor rows = plan.contiguous(row_idx, DType::Int64);
  const Tensor sources = plan.scratch(DType::Int64, {copies});
  const Tensor places = plan.contiguous_output(expanded_row_idx, DType::Int32);
  const Tensor sorted = plan.contiguous_output(expanded_expert_idx, DType::Int32);
  plan.append(inplace_zero(places));
  plan.then([=](const Memory& memory) {
    const auto order = writable(memory, sources);
    const auto keys = integers(memory, experts);
    const auto given = integers(memory, rows);
    auto* const place = memory(places).as<int32_t>();
    auto* const expert = memory(sorted).as<int32_t>();
    kernels::stable_order(order, keys);
    for (int64_t at = 0; at < copies; ++at) {
      const int64_t row = std::clamp<int64_t>(given[order[at]], 0, copies - 1);
      expert[at] = static_cast<int32_t>(keys[order[at]]);
      place[row] = static_cast<int32_t>(at);
      order[at] = row % tokens;
    }
  });
  plan.append(embedding(x, sources.narrow(0, 0, expanded_x.shape[0]), expanded_x));
  return plan;
}

Plan moe_init_routing_v3(const Tensor& x, const Tensor& expert_idx, const OptionalTensor& scale,
                         int64_t active_num, int64_t expert_num, int64_t expert_tokens_num_type,
                         bool expert_tokens_num_flag, int64_t quant_mode,
                         std::span<const int64_t> active_expert_range, int64_t row_idx_type,
                         const Tensor& expanded_x, const Tensor& expanded_row_idx,
                         const OptionalTensor& expert_tokens,
                         const OptionalTensor& expanded_scale) {
  constexpr int64_t kMostExperts = 10240;
  if (quant_mode != -1 && quant_mode != 1)
    lacks("quantMode is ", quant_mode, ", but only -1 and 1 are implemented.");
  const int64_t all = expert_num > 0 || expert_tokens_num_flag ? expert_num : kMostExperts;
  const int64_t first = active_expert_range.empty() ? 0 : active_expert_range.front();
  const int64_t last = active_expert_range.empty() ? all : active_expert_range.back();
  if (all > kMostExperts || first < 0 || last <= first || last > all ||
      (!active_expert_range.empty() && active_expert_range.size() != 2)) {
    refuse("expertNum is ", expert_num, " and activeExpertRange is [", join(active_expert_range),
           "], but the first must be from 1 to ", kMostExperts,
           ", and the second empty, or a start and an end within it.");
  }
  const int64_t range = last - first;
  const int64_t k = expert_idx.shape[1];
  require_shape(expert_idx, {x.shape[0], k});
  const int64_t copies = expert_idx.numel();
  const int64_t kept = active_num > 0 ? std::min(active_num, copies) : copies;
  require_shape(expanded_x, {kept, x.shape[1]});
  require_dtype(expanded_x, quant_mode == 1 ? DType::Int8 : x.dtype);
  require_shape(expanded_row_idx, {copies});
  if (scale && quant_mode == 1)
    require_shape(*scale, {scale->shape[0] == 1 ? 1 : range, x.shape[1]});
  if (scale && quant_mode != 1) require_shape(*scale, {x.shape[0]});
  const auto counting = static_cast<Counting>(expert_tokens_num_type);

  Plan plan;
  OptionalTensor counts;
  if (expert_tokens_num_flag) {
    const Tensor& given = require_given(expert_tokens, "expertTokens", "with expertTokensNumFlag");
    require_shape(given, counting == Counting::Pairs ? Dims{expert_num, 2} : Dims{range});
    counts = plan.contiguous_output(given, DType::Int64);
  } else if (expert_tokens) {
    plan.append(inplace_zero(*expert_tokens));
  }
  const Tensor experts = plan.scratch(DType::Int64, expert_idx.shape);
  const Tensor sources = plan.scratch(DType::Int64, {copies});
  const Tensor places = plan.contiguous_output(expanded_row_idx, DType::Int32);
  plan.copy(experts, expert_idx);
  plan.then([=](const Memory& memory) {
    const auto keys = writable(memory, experts);
    const auto order = writable(memory, sources);
    auto* const place = memory(places).as<int32_t>();
    for (int64_t& key : keys) key = key >= first && key < last ? key - first : range;
    kernels::stable_order(order, keys);
    for (int64_t row = 0; row < copies; ++row) {
      const bool is_routed = keys[order[row]] < range;
      if (row_idx_type == 1) place[row] = static_cast<int32_t>(order[row]);
      if (row_idx_type == 0) place[order[row]] = is_routed ? static_cast<int32_t>(row) : -1;
      order[row] /= k;
    }
    std::ranges::sort(keys);
    if (counts) count_tokens(writable(memory, *counts), keys, first, range, counting);
  });

  const Tensor tokens = sources.narrow(0, 0, kept);
  if (expanded_scale) plan.append(inplace_zero(*expanded_scale));
  const auto scales = [&] {
    const Tensor& given =
        require_given(expanded_scale, "expandedScale", "with a scale or quantMode 1");
    if (given.shape != Dims{copies}) require_shape(given, {kept});
    return given.narrow(0, 0, kept);
  };
  if (quant_mode == 1) {
    quantize_copies(plan, x, tokens, scale, experts.view({copies}).narrow(0, 0, kept), expanded_x,
                    scales());
    return plan;
  }
  plan.append(embedding(x, tokens, expanded_x));
  if (scale) plan.append(gather(*scale, 0, tokens, scales()));
  return plan;
}

Plan moe_finalize_routing_v2(const Tensor& expanded_x, const Tensor& expanded_row_idx,
                             const OptionalTensor& skip1, const OptionalTensor& skip2,
                             const OptionalTensor& bias, const OptionalTensor& scales,
                             const OptionalTensor& expert_idx, int64_t drop_pad_mode,
                             const Tensor& out) {
  if (drop_pad_mode % 2 == 1)
    lacks("dropPadMode is ", drop_pad_mode, ", but only 0 and 2 are implemented.");
  if (expanded_x.rank() != 2)
    require_shape(expanded_x, {expanded_row_idx.numel(), expanded_x.shape.back()});
  const int64_t tokens = scales ? scales->shape[0] : out.shape[0];
  const int64_t k =
      scales ? scales->shape[1] : expanded_row_idx.numel() / std::max<int64_t>(tokens, 1);
  const int64_t width = expanded_x.shape[1];
  require_shape(expanded_row_idx, {tokens * k});
  for (const OptionalTensor& each : {skip1, skip2, OptionalTensor(out)}) {
    if (each) require_shape(*each, {tokens, width});
  }
  if (bias) {
    require_shape(*bias, {bias->shape[0], width});
    require_shape(require_given(expert_idx, "expertIdx", "with a bias"), {tokens, k});
  }
  Plan plan;
  const Tensor listed = plan.contiguous(expanded_row_idx, DType::Int32);
  const Tensor rows =
      drop_pad_mode == 0 ? listed.view({k, tokens}).transpose(0, 1) : listed.view({tokens, k});
  for_each_block(plan, {tokens}, 2 * k * width, [=](const Block& block) {
    Plan part;
    const Tensor within = part.scratch(DType::Int32, block(rows).shape);
    const Tensor is_routed = part.scratch(DType::Bool, within.shape);
    const Tensor fetched = part.scratch(expanded_x.dtype, {block.sizes[0], k, width});
    const Tensor terms = part.scratch(DType::Float, fetched.shape);
    const Tensor sums = part.scratch(DType::Float, block(out).shape);
    const Scalar zero(int64_t{0});
    part.append(test<"ne">(DType::Int32, is_routed, block(rows), Scalar(int64_t{-1})));
    part.append(map<"where">(DType::Int32, within, is_routed, block(rows), zero));
    part.append(embedding(expanded_x, within, fetched));
    part.copy(terms, fetched);
    if (bias) {
      part.append(embedding(*bias, block(*expert_idx), fetched));
      part.append(map<"add">(DType::Float, terms, terms, fetched));
    }
    if (scales) part.append(map<"mul">(DType::Float, terms, terms, block(*scales).unsqueeze(2)));
    part.append(map<"where">(DType::Float, terms, is_routed.unsqueeze(2), terms, zero));
    sum_into(part, sums.unsqueeze(1), terms, /*accumulates=*/false);
    for (const OptionalTensor& skip : {skip1, skip2}) {
      if (skip) part.append(map<"add">(DType::Float, sums, sums, block(*skip)));
    }
    part.copy(block(out), sums);
    return part;
  });
  return plan;
}

Plan moe_compute_expert_tokens(const Tensor& sorted_experts, int64_t num_experts,
                               const Tensor& out) {
  require_shape(out, {num_experts});
  Plan plan([=](const Memory& memory) {
    kernels::check_indices(memory(sorted_experts), kernels::IndexedAxis{0, num_experts, 1});
  });
  const Tensor experts = plan.scratch(DType::Int64, sorted_experts.shape);
  const Tensor ends = plan.contiguous_output(out, DType::Int64);
  plan.append(
      map<"clamp">(DType::Int64, experts, sorted_experts, Scalar(int64_t{0}), Scalar(num_experts)));
  plan.then([=](const Memory& memory) {
    count_tokens(writable(memory, ends), integers(memory, experts), 0, num_experts,
                 Counting::Running);
  });
  return plan;
}

}  // namespace hostnpu::ops
