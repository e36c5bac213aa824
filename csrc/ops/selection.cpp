// Choosing the best of each row: experts for a token, logits to sample from, keys to attend to.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/positions.h"
#include "ops/activation.plans.h"
#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/indexing.plans.h"
#include "ops/matmul.h"
#include "ops/pages.h"
#include "ops/quantized_product.h"
#include "ops/selection.plans.h"
#include "ops/softmax.plans.h"

namespace hostnpu::ops {
namespace {

struct ExpertGroups {
  int64_t count = 1;
  int64_t kept = 1;
  int64_t counted = 1;  // The best experts of a group, whose sum is its score.

  // `chosen` gets the best experts of the best groups.
  void choose(std::span<int32_t> chosen, std::span<const float> scores) const {
    const int64_t size = std::ssize(scores) / count;
    std::vector<int32_t> experts(scores.size());
    std::iota(experts.begin(), experts.end(), 0);
    if (kept < count) {
      std::vector<float> totals(count);
      std::vector<int32_t> groups(experts.begin(), experts.begin() + count);
      for (const int32_t group : groups) {
        const auto members = std::span(experts).subspan(group * size, size);
        kernels::rank_best(members, counted, scores.data());
        for (const int32_t expert : members.first(counted)) totals[group] += scores[expert];
      }
      kernels::rank_best(groups, kept, totals.data());
      groups.resize(kept);
      std::erase_if(experts,
                    [&](int32_t expert) { return std::ranges::count(groups, expert / size) == 0; });
    }
    kernels::rank_best(experts, std::ssize(chosen), scores.data());
    std::ranges::copy(std::span(experts).first(chosen.size()), chosen.begin());
  }

  // For contiguous matrices, of INT32 and of FLOAT.
  Plan::Step step(const Tensor& chosen, const Tensor& scores) const {
    return [=, groups = *this](const Memory& memory) {
      const int64_t k = chosen.shape[1];
      const int64_t experts = scores.shape[1];
      for (int64_t row = 0; row < scores.shape[0]; ++row) {
        groups.choose(std::span(memory(chosen).as<int32_t>() + row * k, k),
                      std::span(memory(scores).as<const float>() + row * experts, experts));
      }
    };
  }
};

// Sets to -inf what top-k and then top-p leave out. `order` is scratch.
void filter_logits(std::span<float> logits, std::span<int32_t> order, int64_t k,
                   std::optional<float> p) {
  std::iota(order.begin(), order.end(), 0);
  if (k < std::ssize(logits)) {
    kernels::rank_best(order, k, logits.data());
    const float threshold = logits[order[k - 1]];
    for (float& logit : logits) logit = logit < threshold ? -INFINITY : logit;
  }
  if (!p) return;
  const auto is_kept = [&](int32_t at) { return logits[at] != -INFINITY; };
  // Clang 14 cannot compile a subrange.
  const std::span kept(order.begin(), std::partition(order.begin(), order.end(), is_kept));
  if (kept.empty()) return;
  kernels::rank_best(kept, std::ssize(kept), logits.data());
  // An upward stable sort meets equal logits in the order of their positions.
  for (auto run = kept.begin(); run != kept.end();) {
    const auto end =
        std::find_if(run + 1, kept.end(), [&](int32_t at) { return logits[at] != logits[*run]; });
    std::reverse(run, end);
    run = end;
  }
  const auto weight = [&, top = logits[kept[0]]](int32_t at) {
    return std::exp(double{logits[at]} - top);
  };
  double total = 0;
  for (const int32_t at : kept) total += weight(at);
  double sum = 0;
  for (size_t place = kept.size() - 1; place > 0; --place) {
    sum += weight(kept[place]);
    if (!(sum <= (1 - double{*p}) * total)) break;
    logits[kept[place]] = -INFINITY;
  }
}

// Of the sequences in a tensor with the axes [batch, position, ...].
struct Stretch {
  int64_t batch;
  int64_t first;
  int64_t count;
};

Stretch stretch_of(const Memory& memory, const OptionalTensor& lengths, int64_t sequence,
                   bool is_packed, int64_t room) {
  if (!lengths) return {sequence, 0, room};
  const auto listed = integers(memory, *lengths);
  const int64_t first = is_packed && sequence > 0 ? listed[sequence - 1] : 0;
  if (first < 0 || listed[sequence] < first || listed[sequence] > room) {
    fail(Status::KernelFault, "The sequence lengths are [", join(listed),
         "], but there is room for ", room, '.');
  }
  return {is_packed ? 0 : sequence, first, listed[sequence] - first};
}

}  // namespace

Plan moe_gating_top_k(const Tensor& x, const OptionalTensor& bias, int64_t k, int64_t k_group,
                      int64_t group_count, int64_t group_select_mode, int64_t renorm,
                      int64_t norm_type, double routed_scaling_factor, double eps, const Tensor& y,
                      const Tensor& expert_idx, const OptionalTensor& out) {
  constexpr int64_t kMostExperts = 2048;
  const int64_t experts = x.shape[1];
  const int64_t size = experts / group_count;
  if (size * group_count != experts || size <= 2 ||
      (size + 31) / 32 * 32 * group_count > kMostExperts) {
    refuse("x has ", experts, " experts and groupCount is ", group_count,
           ", but the groups must be equal, of more than 2, "
           "and hold at most ",
           kMostExperts, " with each rounded up to a multiple of 32.");
  }
  if (k_group > group_count || k > k_group * size) {
    refuse("k is ", k, " and kGroup is ", k_group, ", but there are ", group_count, " groups of ",
           size, " experts.");
  }
  if (bias) require_shape(*bias, {experts});
  require_shape(y, {x.shape[0], k});
  require_shape(expert_idx, y.shape);
  if (out) require_shape(*out, x.shape);
  const ExpertGroups groups{group_count, k_group, group_select_mode + 1};
  Plan plan;
  for_each_block(plan, {x.shape[0]}, 2 * experts, [=](const Block& block) {
    Plan part;
    const Tensor scores = part.scratch(DType::Float, block(x).shape);
    const Tensor ranked = bias ? part.scratch(DType::Float, scores.shape) : scores;
    const Tensor chosen = part.contiguous_output(block(expert_idx), DType::Int32);
    const Tensor weights = part.scratch(DType::Float, chosen.shape);
    part.append(norm_type == 0 ? softmax(block(x), -1, scores)
                               : map<"sigmoid">(DType::Float, scores, block(x)));
    if (out) part.copy(block(*out), scores);
    if (bias) part.append(map<"add">(DType::Float, ranked, scores, *bias));
    part.then(groups.step(chosen, ranked));
    part.append(gather(scores, 1, chosen, weights));
    if (norm_type == 1 || renorm == 1) {
      const Tensor sums = part.scratch(DType::Float, {block.sizes[0], 1});
      sum_into(part, sums, weights, /*accumulates=*/false);
      part.append(map<"add">(DType::Float, sums, sums, Scalar(eps)));
      part.append(map<"div">(DType::Float, weights, weights, sums));
    }
    part.append(map<"mul">(DType::Float, block(y), weights, Scalar(routed_scaling_factor)));
    return part;
  });
  return plan;
}

Plan moe_gating_top_k_softmax(const Tensor& x, const OptionalTensor& finished, int64_t k,
                              const Tensor& y, const Tensor& expert_idx, const Tensor& row_idx) {
  const int64_t experts = x.shape.back();
  if (k > experts) refuse("k is ", k, ", but x has only ", experts, " experts.");
  Dims shape = x.shape.slice(0, x.rank() - 1);
  const int64_t rows = shape.product();
  if (finished) require_shape(*finished, shape);
  shape.push_back(k);
  for (const Tensor& each : {y, expert_idx, row_idx}) require_shape(each, shape);
  Plan plan;
  const Tensor logits = plan.contiguous(x, x.dtype).view({rows, experts});
  const Tensor weights = plan.contiguous_output(y, y.dtype).view({rows, k});
  const Tensor chosen = plan.contiguous_output(expert_idx, DType::Int32).view({rows, k});
  const Tensor places = plan.contiguous_output(row_idx, DType::Int32);
  for_each_block(plan, {rows}, experts, [=](const Block& block) {
    Plan part;
    const Tensor scores = part.scratch(DType::Float, block(logits).shape);
    const Tensor best = part.scratch(DType::Float, block(chosen).shape);
    part.append(softmax(block(logits), -1, scores));
    part.then(ExpertGroups().step(block(chosen), scores));
    part.append(gather(scores, 1, block(chosen), best));
    part.copy(block(weights), best);
    return part;
  });
  if (finished) {
    const Tensor all = chosen.view(shape);
    plan.append(map<"where">(DType::Int32, all, finished->unsqueeze(finished->rank()),
                             Scalar(experts), all));
  }
  plan.then([=](const Memory& memory) {
    auto* const place = memory(places).as<int32_t>();
    for (int64_t at = 0; at < rows * k; ++at)
      place[at] = static_cast<int32_t>(at % k * rows + at / k);
  });
  return plan;
}

Plan argsort(const Tensor& self, int64_t dim, bool descending, const Tensor& out) {
  const int axis = checked_axis("dim", dim, self.rank());
  require_shape(out, self.shape);
  const auto lines = [&](const Tensor& tensor) {
    return tensor.with_rank(1).transpose(axis, std::max(self.rank() - 1, 0));
  };
  const int64_t length = lines(self).shape.back();
  const bool is_floating = category_of(self.dtype) == Category::Floating;
  Plan plan;
  const Tensor keys = plan.scratch(is_floating ? DType::Double : DType::Int64, lines(self).shape);
  const Tensor order = plan.contiguous_output(lines(out), DType::Int64);
  plan.copy(keys, lines(self));
  plan.then([=](const Memory& memory) {
    // Each double becomes an integer of the same order.
    const std::span all(memory(keys).as<int64_t>(), keys.numel());
    for (int64_t& key : all) {
      if (is_floating && std::isnan(std::bit_cast<double>(key))) key = INT64_MAX;
      if (is_floating && key < 0) key = -(key & INT64_MAX);
      if (descending) key = ~key;
    }
    for (int64_t start = 0; start < std::ssize(all); start += length) {
      kernels::stable_order(std::span(memory(order).as<int64_t>() + start, length),
                            all.subspan(start, length));
    }
  });
  return plan;
}

Plan apply_top_k_top_p(const Tensor& logits, const OptionalTensor& p, const OptionalTensor& k,
                       const Tensor& out) {
  if (!p && !k) refuse("p and k are both null, but one is needed.");
  const int64_t rows = logits.shape[0];
  const int64_t width = logits.shape[1];
  for (const OptionalTensor& each : {p, k}) {
    if (each) require_shape(*each, {rows});
  }
  require_shape(out, logits.shape);
  Plan plan;
  const OptionalTensor shares = plan.contiguous(p, DType::Float);
  const OptionalTensor counts = plan.contiguous(k, DType::Int64);
  for_each_block(plan, {rows}, width, [=](const Block& block) {
    Plan part;
    const Tensor values = part.scratch(DType::Float, block(logits).shape);
    const Tensor order = part.scratch(DType::Int32, {width});
    part.copy(values, block(logits));
    part.then([=](const Memory& memory) {
      for (int64_t i = 0, row = block.starts[0]; i < block.sizes[0] && width > 0; ++i, ++row) {
        const int64_t count = counts ? integers(memory, *counts)[row] : width;
        if (count < 1 || count > width) {
          fail(Status::KernelFault, "k[", row, "] is ", count, ", but must be from 1 to ", width,
               '.');
        }
        filter_logits(std::span(memory(values).as<float>() + i * width, width),
                      std::span(memory(order).as<int32_t>(), width), count,
                      shares ? std::optional(memory(*shares).as<float>()[row]) : std::nullopt);
      }
    });
    part.copy(block(out), values);
    return part;
  });
  return plan;
}

Plan quant_lightning_indexer(const Tensor& query, const Tensor& key, const Tensor& weights,
                             const Tensor& query_dequant_scale, const Tensor& key_dequant_scale,
                             const OptionalTensor& actual_seq_lengths_query,
                             const OptionalTensor& actual_seq_lengths_key,
                             const OptionalTensor& block_table, std::string_view query_layout,
                             std::string_view key_layout, int64_t sparse_count, int64_t sparse_mode,
                             const Tensor& out) {
  const bool is_packed = query_layout == "TND";
  const bool is_paged = key_layout == "PA_BSND";
  if ((!is_packed && query_layout != "BSND") || (!is_paged && key_layout != query_layout) ||
      query.rank() != (is_packed ? 3 : 4) || key.rank() != (is_paged ? 4 : query.rank())) {
    refuse("query is '", query_layout, "' ", query.shape, " and key is '", key_layout, "' ",
           key.shape, ", but the first must be BSND or TND, and the second the same or PA_BSND.");
  }
  const Tensor queries = query.with_rank(4);
  const Tensor keys = key.with_rank(4);
  if (keys.shape[2] != 1) lacks("key has ", keys.shape[2], " heads, but only 1 is implemented.");
  require_shape(keys,
                {is_paged ? keys.shape[0] : queries.shape[0], keys.shape[1], 1, queries.shape[3]});
  for (const Tensor& each : {weights, query_dequant_scale})
    require_shape(each, query.shape.slice(0, query.rank() - 1));
  require_shape(key_dequant_scale, key.shape.slice(0, key.rank() - 1));
  Dims shape = query.shape;
  shape[query.rank() - 2] = 1;
  shape[query.rank() - 1] = sparse_count;
  require_shape(out, shape);
  const int64_t count =
      is_packed ? require_given(actual_seq_lengths_query, "actualSeqLengthsQuery", "in TND").numel()
                : queries.shape[0];
  if (is_packed || is_paged)
    require_given(actual_seq_lengths_key, "actualSeqLengthsKey", "in this layout");
  for (const OptionalTensor& each : {actual_seq_lengths_query, actual_seq_lengths_key}) {
    if (each) require_shape(*each, {count});
  }
  int64_t room = keys.shape[1];
  if (is_paged) {
    const Tensor& table = require_given(block_table, "blockTable", "in PA_BSND");
    require_shape(table, {count, table.shape[1]});
    room *= table.shape[1];
  }
  const int64_t heads = queries.shape[2];

  Plan plan;
  const OptionalTensor query_lengths = plan.contiguous(actual_seq_lengths_query, DType::Int64);
  const OptionalTensor key_lengths = plan.contiguous(actual_seq_lengths_key, DType::Int64);
  const Tensor head_scales = plan.contiguous(query_dequant_scale, DType::Float).with_rank(3);
  const Tensor results = plan.contiguous_output(out, DType::Int32).with_rank(4);
  const Tensor scores = plan.scratch(DType::Float, {1, room});
  const Tensor order = plan.scratch(DType::Int32, {room});
  constexpr int64_t kRun = 1024;
  // The scores of one query for a run of keys, which go to `first` and on.
  const auto score = [=](const Stretch& asking, const Stretch& run, int64_t first) {
    const auto of_query = [&](const Tensor& tensor) {
      return tensor.select(0, asking.batch).select(0, asking.first);
    };
    const auto of_keys = [&](const Tensor& tensor) {
      return tensor.select(0, run.batch).narrow(0, run.first, run.count).select(1, 0);
    };
    Plan part;
    const Tensor products = part.scratch(DType::Float, {heads, run.count});
    const Tensor key_scales = part.scratch(DType::Float, {run.count});
    part.copy(key_scales, of_keys(key_dequant_scale.with_rank(3)));
    part.append(integer_linear(of_query(queries), of_keys(keys).transpose(0, 1),
                               {key_scales, of_query(head_scales)}, products));
    part.append(relu(products, products));
    part.append(linear(of_query(weights.with_rank(3)).unsqueeze(0), products, std::nullopt,
                       scores.narrow(1, first, run.count)));
    return part;
  };
  plan.reserve(score({}, {0, 0, std::min({kRun, keys.shape[1], room})}, 0));
  plan.append(inplace_fill_scalar(results, Scalar(int64_t{-1})));
  plan.then([=](const Memory& memory) {
    for (int64_t sequence = 0; sequence < count; ++sequence) {
      const Stretch asking =
          stretch_of(memory, query_lengths, sequence, is_packed, queries.shape[1]);
      const Stretch known = stretch_of(memory, key_lengths, sequence, is_packed && !is_paged, room);
      for (int64_t i = 0; i < asking.count; ++i) {
        const Stretch one{asking.batch, asking.first + i, 1};
        const int64_t seen = sparse_mode == 0
                                 ? known.count
                                 : std::max<int64_t>(known.count - asking.count + i + 1, 0);
        const auto score_rows = [&](int64_t batch, int64_t row, int64_t done, int64_t rows) {
          for (int64_t at = 0; at < rows; at += kRun)
            memory.run(score(one, {batch, row + at, std::min(kRun, rows - at)}, done + at));
        };
        if (is_paged) {
          PageTable(memory, *block_table, keys.shape[0], keys.shape[1])
              .for_each_run(sequence, 0, seen, score_rows);
        } else {
          score_rows(known.batch, known.first, 0, seen);
        }
        const std::span candidates(memory(order).as<int32_t>(), seen);
        std::iota(candidates.begin(), candidates.end(), 0);
        const int64_t kept = std::min(seen, sparse_count);
        kernels::rank_best(candidates, kept, memory(scores).as<float>());
        std::ranges::copy(candidates.first(kept),
                          memory(results.select(0, one.batch).select(0, one.first)).as<int32_t>());
      }
    }
  });
  return plan;
}

}  // namespace hostnpu::ops
