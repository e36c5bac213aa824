// The rotary embeddings of inference: for queries and keys at once, or with a table by position.
#include <algorithm>

#include "kernels/indexing.h"
#include "ops/blocks.h"
#include "ops/elementwise.h"
#include "ops/fused.plans.h"
#include "ops/indexing.plans.h"
#include "ops/pages.h"
#include "ops/rotary.plans.h"

namespace hostnpu::ops {
namespace {

// For each pair, the row of positions that it follows.
std::vector<int64_t> rows_by_pair(std::span<const int64_t> sections, int64_t rows, int64_t pairs,
                                  bool in_turns) {
  std::vector<int64_t> result;
  for (int64_t row = 0; row < std::ssize(sections) && sections[row] >= 0 && sections[row] <= pairs;
       ++row) {
    result.insert(result.end(), sections[row], row);
  }
  if (std::ssize(sections) != rows || std::ssize(result) != pairs) {
    refuse("mropeSection is [", join(sections), "], but must have an entry for each of the ", rows,
           " rows of positions, and their sum must be ", pairs, '.');
  }
  for (int64_t pair = 0; in_turns && pair < pairs; ++pair) {
    result[pair] = pair < rows * sections[pair % rows] ? pair % rows : 0;
  }
  return result;
}

// [token, cosines and then sines] for some tokens.
Tensor look_up_angles(Plan& part, const Tensor& positions, const Tensor& cache,
                      const std::vector<int64_t>& rows) {
  const int64_t tokens = positions.shape.back();
  const Tensor table = part.scratch(cache.dtype, {tokens, cache.shape[1]});
  if (positions.rank() == 1) {
    part.append(embedding(cache, positions, table));
    return table;
  }
  const Tensor given = part.contiguous(positions, DType::Int64);
  const Tensor places = part.scratch(DType::Int64, table.shape);
  part.then([=](const Memory& memory) {
    auto* place = memory(places).as<int64_t>();
    for (int64_t token = 0; token < tokens; ++token) {
      for (int64_t column = 0; column < table.shape[1]; ++column) {
        *place++ = integers(memory, given)[rows[column % rows.size()] * tokens + token];
      }
    }
  });
  part.append(gather(cache, 0, places, table));
  return table;
}

}  // namespace

Plan interleave_rope(const Tensor& x, const Tensor& cos, const Tensor& sin, const Tensor& out) {
  require_even_axis(x, 3);
  require_shape(cos, {x.shape[0], 1, cos.shape[2] == 1 ? 1 : x.shape[2], x.shape[3]});
  require_shape(sin, cos.shape);
  require_shape(out, x.shape);
  const Tensor even = pair_member(x, 0, true);
  const Tensor odd = pair_member(x, 1, true);
  const auto half = [](const Tensor& tensor, int member) {
    return pair_member(tensor, member, false);
  };
  Plan plan = map<"rotate_first">(x.dtype, half(out, 0), even, odd, half(cos, 0), half(sin, 0));
  plan.append(map<"rotate_second">(x.dtype, half(out, 1), even, odd, half(cos, 1), half(sin, 1)));
  return plan;
}

Plan apply_rotary_pos_emb_v2(const Tensor& query, const Tensor& key, const Tensor& cos,
                             const Tensor& sin, int64_t layout, std::string_view rotary_mode) {
  if (rotary_mode == "quarter") lacks("rotaryMode 'quarter' is not implemented.");
  if (!rotary_mode.empty() && rotary_mode != "half" && rotary_mode != "interleave") {
    refuse("rotaryMode is '", rotary_mode, "', but must be 'half', 'interleave' or 'quarter'.");
  }
  const int rank = layout == 4 ? 3 : 4;
  const int heads = layout == 3 ? 1 : rank - 2;
  for (const Tensor& each : {query, key, cos}) {
    if (each.rank() == rank) continue;
    refuse(each.name, " has shape ", each.shape, ", but must have ", rank, " axes in layout ",
           layout, '.');
  }
  Dims shape = query.shape;
  shape[heads] = key.shape[heads];
  require_shape(key, shape);
  shape[heads] = 1;
  if (const int batch = layout == 2 ? 1 : 0; cos.shape[batch] == 1) shape[batch] = 1;
  shape[rank - 1] = std::min(shape[rank - 1], cos.shape[rank - 1]);
  require_shape(cos, shape);
  require_shape(sin, shape);
  const int64_t mode = rotary_mode == "interleave" ? 1 : 0;
  Plan plan;
  for (const Tensor& whole : {query, key}) {
    const Tensor x = whole.narrow(rank - 1, 0, shape.back());
    for_each_block(plan, x.shape.slice(0, rank - 1), shape.back(), [=](const Block& block) {
      Plan part;
      const Tensor before = part.scratch(x.dtype, block(x).shape);
      part.copy(before, block(x));
      part.append(rotary_position_embedding(before, block(cos), block(sin), mode, block(x)));
      return part;
    });
  }
  return plan;
}

Plan rope_with_sin_cos_cache_v2(const Tensor& positions, const Tensor& query, const Tensor& key,
                                const Tensor& cos_sin_cache, std::span<const int64_t> mrope_section,
                                int64_t head_size, bool is_neox_style, int64_t cache_mode,
                                const Tensor& query_out, const Tensor& key_out) {
  const int64_t tokens = positions.shape.back();
  const int64_t rotary = cos_sin_cache.shape[1];
  require_even_axis(cos_sin_cache, 1);
  if (head_size < std::max<int64_t>(rotary, 1) || query.shape[1] % head_size != 0 ||
      key.shape[1] % head_size != 0) {
    refuse("headSize is ", head_size, ", but must divide the widths of query and key, ",
           query.shape[1], " and ", key.shape[1], ", and be at least that of cosSinCache, ", rotary,
           '.');
  }
  require_shape(query, {tokens, query.shape[1]});
  require_shape(key, {tokens, key.shape[1]});
  require_shape(query_out, query.shape);
  require_shape(key_out, key.shape);
  const std::vector<int64_t> rows =
      positions.rank() == 1
          ? std::vector<int64_t>()
          : rows_by_pair(mrope_section, positions.shape[0], rotary / 2, cache_mode == 1);
  const auto heads_of = [=](const Tensor& tensor) {
    Tensor view = tensor.unsqueeze(1);
    view.shape = {tensor.shape[0], tensor.shape[1] / head_size, head_size};
    view.strides[1] = head_size * tensor.strides[1];
    return view;
  };
  Plan plan([=](const Memory& memory) {
    kernels::check_indices(memory(positions), kernels::IndexedAxis{0, cos_sin_cache.shape[0], 1});
  });
  for_each_block(plan, {tokens}, query.shape[1] + key.shape[1], [=](const Block& block) {
    Plan part;
    const Tensor places = positions.narrow(positions.rank() - 1, block.starts[0], block.sizes[0]);
    const Tensor angles = look_up_angles(part, places, cos_sin_cache, rows).unsqueeze(1);
    const Tensor cos = pair_member(angles, 0, false);
    const Tensor sin = pair_member(angles, 1, false);
    for (const auto& [given, result] : {std::pair(query, query_out), std::pair(key, key_out)}) {
      // From a copy, since the result may be the input itself.
      const Tensor out = heads_of(block(result));
      const Tensor x = part.scratch(given.dtype, out.shape);
      part.copy(x, heads_of(block(given)));
      const auto of = [&](const Tensor& tensor, int member) {
        return pair_member(tensor.narrow(2, 0, rotary), member, !is_neox_style);
      };
      part.append(map<"rotate_first">(x.dtype, of(out, 0), of(x, 0), of(x, 1), cos, sin));
      part.append(map<"rotate_second">(x.dtype, of(out, 1), of(x, 0), of(x, 1), cos, sin));
      part.copy(out.narrow(2, rotary, head_size - rotary), x.narrow(2, rotary, head_size - rotary));
    }
    return part;
  });
  return plan;
}

Plan rotary_embedding(const Tensor& positions, const Tensor& query, const Tensor& key,
                      const Tensor& cos_sin_cache, int64_t head_size, bool is_neox_style) {
  return rope_with_sin_cos_cache_v2(positions, query, key, cos_sin_cache, {}, head_size,
                                    is_neox_style, 0, query, key);
}

}  // namespace hostnpu::ops
