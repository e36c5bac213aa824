// Storing keys and values in a cache, and loading them from it.
#include "kernels/elementwise.h"
#include "ops/blocks.h"
#include "ops/cache.plans.h"
#include "ops/checks.h"
#include "ops/fill.plans.h"
#include "ops/normalization.plans.h"
#include "ops/pages.h"
#include "ops/rotary.plans.h"

namespace hostnpu::ops {
namespace {

bool is_tiled_cache(std::string_view mode) {
  if (mode.empty() || mode == "Norm" || mode == "PA_NZ") return mode == "PA_NZ";
  refuse("cacheMode is '", mode, "', but must be 'Norm' or 'PA_NZ'.");
}

// A cache as [block, row, a, b], and its rows as [token, a, b].
struct CacheRows {
  Tensor cache;
  Tensor rows;
};

CacheRows plain_rows(const Tensor& cache, const Tensor& rows) {
  require_shape(cache, {cache.shape[0], cache.shape[1], rows.shape[1], rows.shape[2]});
  return {cache, rows};
}

// A tiled cache is [block, strip, row, 32 bytes]. The strips cut up all the heads of a token.
CacheRows tiled_rows(const Tensor& cache, const Tensor& contiguous_rows) {
  const int64_t strip = 32 / size_of(cache.dtype);
  const int64_t width = contiguous_rows.shape[1] * contiguous_rows.shape[2];
  if (cache.shape[3] != strip || cache.shape[1] * strip != width) {
    refuse(cache.name, " has shape ", cache.shape,
           ", but with cacheMode 'PA_NZ' it must be [blocks, ", width, " / ", strip, ", rows, ",
           strip, "]. For [blocks, rows, heads, size], pass 'Norm'.");
  }
  return {cache.transpose(1, 2),
          contiguous_rows.view({contiguous_rows.shape[0], cache.shape[1], strip})};
}

}  // namespace

Plan scatter_pa_kv_cache(const Tensor& key, const Tensor& key_cache, const Tensor& slot_mapping,
                         const Tensor& value, const Tensor& value_cache,
                         std::string_view cache_mode, std::string_view scatter_mode) {
  if (!scatter_mode.empty() && scatter_mode != "None") {
    lacks("scatterMode is '", scatter_mode, "', but only 'None' is implemented.");
  }
  if (key.rank() != 3 || value.rank() != 3) lacks("key and value with 4 axes are not implemented.");
  require_shape(value, {key.shape[0], key.shape[1], value.shape[2]});
  require_shape(slot_mapping, {key.shape[0]});
  Plan plan;
  const auto rows_of = [&](const Tensor& cache, const Tensor& rows) {
    return is_tiled_cache(cache_mode) ? tiled_rows(cache, plan.contiguous(rows, rows.dtype))
                                      : plain_rows(cache, rows);
  };
  const std::array both{rows_of(key_cache, key), rows_of(value_cache, value)};
  const Tensor slots = plan.contiguous(slot_mapping, DType::Int64);
  plan.then([=, name = slot_mapping.name](const Memory& memory) {
    for (const CacheRows& each : both) check_slots(name, integers(memory, slots), each.cache);
    for (const auto& [cache, rows] : both)
      store_in_slots(memory, cache, rows, integers(memory, slots));
  });
  return plan;
}

Plan gather_pa_kv_cache(const Tensor& key_cache, const Tensor& value_cache,
                        const Tensor& block_tables, const Tensor& seq_lens, const Tensor& key,
                        const Tensor& value, const OptionalTensor& seq_offset,
                        std::string_view cache_mode, bool is_seq_lens_cumsum) {
  if (is_tiled_cache(cache_mode)) lacks("cacheMode is 'PA_NZ', but only 'Norm' is implemented.");
  const int64_t count = block_tables.shape[0];
  require_shape(seq_lens, {is_seq_lens_cumsum ? count + 1 : count});
  if (seq_offset) require_shape(*seq_offset, {count});
  require_shape(value_cache, {key_cache.shape[0], key_cache.shape[1], value_cache.shape[2],
                              value_cache.shape[3]});
  require_shape(key, {key.shape[0], key_cache.shape[2], key_cache.shape[3]});
  require_shape(value, {key.shape[0], value_cache.shape[2], value_cache.shape[3]});
  Plan plan;
  const Tensor lengths = plan.contiguous(seq_lens, DType::Int64);
  const OptionalTensor starts = plan.contiguous(seq_offset, DType::Int64);
  plan.then([=](const Memory& memory) {
    const PageTable table(memory, block_tables, key_cache.shape[0], key_cache.shape[1]);
    const auto listed = integers(memory, lengths);
    int64_t filled = 0;
    for (int64_t sequence = 0; sequence < count; ++sequence) {
      const int64_t first = starts ? integers(memory, *starts)[sequence] : 0;
      const int64_t length =
          is_seq_lens_cumsum ? listed[sequence + 1] - listed[sequence] : listed[sequence];
      table.check(sequence, first, length);
      if (length > key.shape[0] - filled) {
        fail(Status::KernelFault, "seqLens is [", join(listed), "], but key has only ",
             key.shape[0], " rows.");
      }
      table.for_each_run(sequence, first, length,
                         [&](int64_t page, int64_t row, int64_t done, int64_t rows) {
                           for (const auto& [cache, out] :
                                {CacheRows{key_cache, key}, CacheRows{value_cache, value}}) {
                             kernels::copy(memory(out.narrow(0, filled + done, rows)),
                                           memory(cache.select(0, page).narrow(0, row, rows)));
                           }
                         });
      filled += length;
    }
    for (const Tensor& out : {key, value})
      memory.run(inplace_zero(out.narrow(0, filled, out.shape[0] - filled)));
  });
  return plan;
}

Plan kv_rms_norm_rope_cache(const Tensor& kv, const Tensor& gamma, const Tensor& cos,
                            const Tensor& sin, const Tensor& index, const Tensor& k_cache,
                            const Tensor& ckv_cache, double epsilon, std::string_view cache_mode,
                            const OptionalTensor& k_rope, const OptionalTensor& c_kv) {
  const bool is_paged = cache_mode == "PA" || cache_mode == "PA_BNSD";
  if (cache_mode == "PA_NZ" || cache_mode == "PA_BLK_BNSD" || cache_mode == "PA_BLK_NZ") {
    lacks("cacheMode is '", cache_mode, "', but only 'Norm', 'PA' and 'PA_BNSD' are implemented.");
  }
  if (!is_paged && cache_mode != "Norm") {
    refuse("cacheMode is '", cache_mode,
           "', but must be Norm, PA, PA_BNSD, PA_NZ, PA_BLK_BNSD or PA_BLK_NZ.");
  }
  const int64_t batches = kv.shape[0];
  const int64_t length = kv.shape[2];
  const int64_t latent = gamma.shape[0];
  const int64_t rotary = cos.shape[3];
  require_shape(kv, {batches, 1, length, latent + rotary});
  require_shape(index, is_paged ? Dims{batches * length} : Dims{batches, length});

  Plan plan;
  const auto result = [&](const OptionalTensor& given, int64_t width) {
    const Dims shape{batches, 1, length, width};
    if (!given || given->numel() == 0) return plan.scratch(kv.dtype, shape);
    require_shape(*given, shape);
    return plan.contiguous_output(*given, kv.dtype);
  };
  const auto rows_of = [&](const Tensor& cache, const Tensor& rows) {
    const int64_t width = rows.shape[3];
    require_shape(cache, is_paged ? Dims{k_cache.shape[0], k_cache.shape[1], 1, width}
                                  : Dims{batches, 1, k_cache.shape[2], width});
    return CacheRows{is_paged ? cache : cache.transpose(1, 2),
                     rows.view({batches * length, 1, width})};
  };
  const Tensor rotated = result(k_rope, rotary);
  const Tensor normed = result(c_kv, latent);
  const std::array both{rows_of(k_cache, rotated), rows_of(ckv_cache, normed)};
  plan.append(interleave_rope(kv.narrow(3, latent, rotary), cos, sin, rotated));
  for_each_block(plan, {batches, 1, length}, latent, [=](const Block& block) {
    Plan part;
    const Tensor rstd = part.scratch(DType::Float, block(normed.narrow(3, 0, 1)).shape);
    part.append(rms_norm(block(kv.narrow(3, 0, latent)), gamma, epsilon, block(normed), rstd));
    return part;
  });
  const Tensor slots = plan.contiguous(index, DType::Int64);
  // Without pages, each batch is a cache of one page.
  const int64_t caches = is_paged ? 1 : batches;
  const int64_t tokens = is_paged ? batches * length : length;
  plan.then([=](const Memory& memory) {
    for (int64_t number = 0; number < caches; ++number) {
      for (const auto& [all, rows] : both) {
        const Tensor cache = is_paged ? all : all.narrow(0, number, 1);
        if (number == 0) check_slots("index", integers(memory, slots), cache);
        store_in_slots(memory, cache, rows.narrow(0, number * tokens, tokens),
                       integers(memory, slots).subspan(number * tokens, tokens));
      }
    }
  });
  return plan;
}

Plan scatter_nd_update(const Tensor& self, const Tensor& indices, const Tensor& updates) {
  const int64_t depth = indices.shape.back();
  if (depth < 1 || depth > self.rank()) {
    refuse("indices has shape ", indices.shape, ", but its last axis must be from 1 to the ",
           self.rank(), " axes of self.");
  }
  Dims expected = indices.shape.slice(0, indices.rank() - 1);
  const int64_t count = expected.product();
  Dims listed{count};
  for (const int64_t size : self.shape.slice(static_cast<int>(depth), self.rank())) {
    expected.push_back(size);
    listed.push_back(size);
  }
  require_shape(updates, expected);
  Plan plan;
  const Tensor places = plan.contiguous(indices, DType::Int64);
  const Tensor rows = plan.contiguous(updates, updates.dtype).view(listed);
  plan.then([=](const Memory& memory) {
    const auto all = integers(memory, places);
    for (int64_t at = 0; at < std::ssize(all); ++at) {
      const auto axis = static_cast<int>(at % depth);
      if (all[at] < self.shape[axis]) continue;
      fail(Status::KernelFault, "indices holds ", all[at], " for axis ", axis,
           " of self, whose size is ", self.shape[axis], '.');
    }
    for (int64_t row = 0; row < count; ++row) {
      Tensor target = self;
      bool is_padding = false;
      for (const int64_t position : all.subspan(row * depth, depth)) {
        is_padding |= position < 0 || position >= target.shape[0];
        target = target.select(0, is_padding ? 0 : position);
      }
      if (!is_padding) kernels::copy(memory(target), memory(rows.select(0, row)));
    }
  });
  return plan;
}

}  // namespace hostnpu::ops
