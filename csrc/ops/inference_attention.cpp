// The forms of attention for inference differ in how they describe their sequences.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/sequence_attention.h"
#include "ops/attention_problem.h"
#include "ops/elementwise.h"
#include "ops/fill.plans.h"
#include "ops/inference_attention.plans.h"
#include "ops/pages.h"

namespace hostnpu::ops {
namespace {

using kernels::AttendedSequence;
using Lengths = std::span<const int64_t>;

// kernels::SequenceAttention, before its tensors have addresses.
struct SequenceOperands {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor out;
  OptionalTensor query_rope{};
  OptionalTensor key_rope{};
  OptionalTensor lse{};
  OptionalTensor bias{};
  OptionalTensor blocked{};
  OptionalTensor pages{};
  std::vector<AttendedSequence> sequences{};

  Dims per_query(int64_t size) const {
    return {query.shape[0], query.shape[1], query.shape[2], size};
  }
  Dims per_key(int64_t size) const { return {key.shape[0], key.shape[1], key.shape[2], size}; }

  // The most keys that one sequence can have.
  int64_t key_room() const { return key.shape[2] * (pages ? pages->shape[1] : 1); }

  Dims score_shape() const {
    Dims shape{std::ssize(sequences), query.shape[1], 0, 0};
    for (const AttendedSequence& sequence : sequences) {
      shape[2] = std::max(shape[2], sequence.queries);
      shape[3] = std::max(shape[3], sequence.keys);
    }
    return shape;
  }

  // `planes` has the axes of the scores, and may be longer than any sequence.
  Tensor over_scores(const Tensor& planes) const {
    const Dims scores = score_shape();
    const auto serves = [&](int axis) {
      return planes.shape[axis] == 1 || planes.shape[axis] == scores[axis];
    };
    if (!serves(0) || !serves(1) || planes.shape[2] < scores[2] || planes.shape[3] < scores[3]) {
      refuse(planes.name, " has the batch, heads, queries and keys ", planes.shape,
             ", but must cover ", scores, '.');
    }
    return planes.narrow(2, 0, scores[2]).narrow(3, 0, scores[3]).expand(scores);
  }
};

void check_heads(const SequenceOperands& of, int64_t heads, int64_t key_heads) {
  constexpr int64_t kMostHeads = 256;
  constexpr int64_t kMostSharing = 64;
  const int64_t size = of.query.shape[3];
  if (heads < 1 || heads > kMostHeads || key_heads < 1 || heads % key_heads != 0) {
    refuse("There are ", heads, " query heads and ", key_heads,
           " key heads, but the first must be "
           "a multiple of the second, up to ",
           kMostHeads, '.');
  }
  if (heads / key_heads > kMostSharing && !of.query_rope) {
    refuse(heads / key_heads, " query heads share a key head, but at most ", kMostSharing, " may.");
  }
  require_heads_shape(of.query, {of.query.shape[0], heads, of.query.shape[2], size});
  require_heads_shape(
      of.key, {of.pages ? of.key.shape[0] : of.query.shape[0], key_heads, of.key.shape[2], size});
  require_heads_shape(of.value, of.per_key(of.value.shape[3]));
  require_heads_shape(of.out, of.per_query(of.value.shape[3]));
  if (of.lse) require_heads_shape(*of.lse, of.per_query(1));
  if (of.query_rope.has_value() != of.key_rope.has_value()) {
    refuse("Only one of queryRope and keyRope is given, but each needs the other.");
  }
  const int64_t rope = of.query_rope ? of.query_rope->shape[3] : 0;
  if (of.query_rope) {
    require_heads_shape(*of.query_rope, of.per_query(rope));
    require_heads_shape(*of.key_rope, of.per_key(rope));
  }
  if (const int64_t widest = std::max(size + rope, of.value.shape[3]);
      widest > kernels::kMaxHeadSize) {
    refuse("The head size is ", widest, ", but may be at most ", kernels::kMaxHeadSize, '.');
  }
}

Plan attend_sequences(SequenceOperands operands, double scale) {
  Plan plan;
  int64_t queries = 0;
  for (const AttendedSequence& sequence : operands.sequences) queries += sequence.queries;
  if (queries < operands.query.shape[0] * operands.query.shape[2]) {
    plan.append(inplace_zero(operands.out));
    if (operands.lse) plan.append(inplace_fill_scalar(*operands.lse, Scalar(-HUGE_VAL)));
  }
  if (operands.pages && operands.pages->shape[0] < std::ssize(operands.sequences)) {
    refuse("blockTable has shape ", operands.pages->shape, ", but must have a row for each of the ",
           operands.sequences.size(), " sequences.");
  }
  plan.then([of = std::move(operands), scale](const Memory& memory) {
    for (int64_t number = 0; of.pages && number < std::ssize(of.sequences); ++number) {
      PageTable(memory, *of.pages, of.key.shape[0], of.key.shape[2])
          .check(number, 0, of.sequences[number].keys);
    }
    kernels::sequence_attention(kernels::SequenceAttention{
        memory(of.query), memory(of.key), memory(of.value), memory(of.out), memory(of.query_rope),
        memory(of.key_rope), memory(of.lse), memory(of.bias), memory(of.blocked), memory(of.pages),
        of.sequences, static_cast<float>(scale)});
  });
  return plan;
}

// One entry serves every sequence, and none stands for the most.
int64_t length_of(std::string_view name, Lengths lengths, int64_t number, int64_t count,
                  int64_t most) {
  if (lengths.empty()) return most;
  if (lengths.size() != 1 && std::ssize(lengths) < count) {
    fail(Status::Tiling, name, " has ", lengths.size(),
         " entries, but must have 1, or one for "
         "each of the ",
         count, " sequences.");
  }
  const int64_t length = lengths[lengths.size() == 1 ? 0 : number];
  if (length >= 0 && length <= most) return length;
  refuse(name, " holds ", length,
         ", but the keys, the queries or blockTable have room for from 0 to ", most, '.');
}

void add_batched(SequenceOperands& of, Lengths query_lengths, std::string_view key_name,
                 Lengths key_lengths) {
  const int64_t count = of.query.shape[0];
  constexpr int64_t kMostBatches = 65536;
  if (count > kMostBatches)
    refuse("query has ", count, " batches, but may have at most ", kMostBatches, '.');
  for (int64_t batch = 0; batch < count; ++batch) {
    of.sequences.push_back(
        {batch, 0, length_of("actualSeqLengths", query_lengths, batch, count, of.query.shape[2]), 0,
         length_of(key_name, key_lengths, batch, count, of.key_room()), kUnbounded, kUnbounded});
  }
}

void require_cumulative(std::string_view name, Lengths ends, int64_t lowest_end, int64_t tokens) {
  if (!ends.empty() && ends.front() >= 0 && std::ranges::is_sorted(ends) &&
      ends.back() >= lowest_end && ends.back() <= tokens) {
    return;
  }
  fail(Status::Tiling, name, " is [", join(ends),
       "], but in the layout TND it must hold "
       "cumulative ends, of which the last is ",
       lowest_end == tokens ? "" : "at most ", tokens, '.');
}

void add_packed(SequenceOperands& of, Lengths query_ends, Lengths key_lengths) {
  constexpr int64_t kMostSequences = 4096;
  const int64_t count = std::ssize(query_ends);
  if (count > kMostSequences) {
    refuse("actualSeqLengths has ", count, " entries, but may have at most ", kMostSequences, '.');
  }
  require_cumulative("actualSeqLengths", query_ends, of.query.shape[2], of.query.shape[2]);
  if (!of.pages) require_cumulative("actualSeqLengthsKv", key_lengths, 0, of.key.shape[2]);
  for (int64_t number = 0, query = 0, key = 0; number < count; query = query_ends[number++]) {
    const int64_t listed =
        length_of("actualSeqLengthsKv", key_lengths, number, count, of.key_room());
    of.sequences.push_back(
        {0, query, query_ends[number] - query, key, listed - key, kUnbounded, kUnbounded});
    if (!of.pages) key = listed;
  }
}

void check_packed_widths(const SequenceOperands& of) {
  const int64_t size = of.query.shape[3];
  const int64_t value = of.value.shape[3];
  if (value != size && (size != 192 || value != 128)) {
    fail(Status::Tiling, "query has heads of ", size, " and value of ", value,
         ", but in the layout TND they must be equal, or 192 and 128.");
  }
  if (of.pages && (of.key.shape[2] % 16 != 0 || of.key.shape[2] > 1024)) {
    refuse("blockSize is ", of.key.shape[2],
           ", but in the layout TND it must be a multiple of 16, up to 1024.");
  }
}

void check_latent_heads(const SequenceOperands& of) {
  const int64_t heads = of.query.shape[1];
  if (of.query.shape[3] != 512 || !of.query_rope) return;
  if (of.key.shape[1] == 1 && heads <= 128 && std::has_single_bit(static_cast<uint64_t>(heads)))
    return;
  refuse("There are ", heads, " query heads of 512 and ", of.key.shape[1],
         " key heads, but the "
         "first must be a power of two up to 128, and the second 1.");
}

struct Masking {
  OptionalTensor mask;
  int64_t mode;
  int64_t pre_tokens;
  int64_t next_tokens;
};

void apply_mask(Plan& plan, SequenceOperands& of, const Masking& given) {
  const bool decodes = of.score_shape()[2] <= 1;
  if (!given.mask) {
    if (given.mode < 2 || decodes) return;
    refuse("sparseMode is ", given.mode, ", but that needs an attenMask of shape [2048, 2048].");
  }
  const Tensor& mask = *given.mask;
  const int64_t before = std::clamp(given.pre_tokens, -kUnbounded, kUnbounded);
  const int64_t after = std::clamp(given.next_tokens, -kUnbounded, kUnbounded);
  const bool is_compressed =
      mask.with_rank(4).shape == Dims{1, 1, kCompressedMask, kCompressedMask};
  if (given.mode >= 2 && (is_compressed || !decodes)) {
    if (!is_compressed) require_shape(mask, {kCompressedMask, kCompressedMask});
    for (AttendedSequence& sequence : of.sequences) {
      const int64_t diagonal = given.mode == 2 ? 0 : sequence.keys - sequence.queries;
      sequence.after = given.mode == 4 ? diagonal + after : diagonal;
      if (given.mode == 4) sequence.before = before - diagonal;
    }
    return;
  }
  // With one query, the rows of a matrix are those of the batch.
  const bool has_batch = mask.rank() == 3 ||
                         (decodes && mask.rank() == 2 && mask.shape[0] == std::ssize(of.sequences));
  Tensor planes = has_batch ? mask : mask.with_rank(4);
  while (planes.rank() < 4) planes = planes.unsqueeze(1);
  of.blocked = of.over_scores(planes);
  if (given.mode == 0 && !decodes) check_mask_within_window(plan, *of.blocked, before, after);
}

struct Layouts {
  std::string_view input;
  std::string_view output;
};

Layouts split_layout(std::string_view name) {
  static constexpr std::array<std::string_view, 9> kAccepted{
      "BSH", "BSND", "BNSD", "TND", "BNSD_BSND", "BSH_NBSD", "BSND_NBSD", "BNSD_NBSD", "TND_NTD"};
  if (std::ranges::count(kAccepted, name) == 0) {
    refuse("inputLayout is '", name, "', but must be one of ", join(kAccepted), '.');
  }
  return {name.substr(0, name.find('_')), name.substr(name.find('_') + 1)};
}

const Tensor& only_tensor(const TensorList& list, std::string_view name) {
  if (list.empty()) refuse(name, " is an empty list, but must hold a tensor.");
  if (list.size() > 1)
    lacks(name, " holds ", list.size(), " tensors, but only one is implemented.");
  return list[0];
}

// For the operators whose tensors are [token, head, size] and whose caches [block, row, head,
// size].
SequenceOperands one_query_each(const Tensor& query, const Tensor& key_cache,
                                const Tensor& value_cache, const Tensor& block_table,
                                Lengths context_lens, const Tensor& out) {
  SequenceOperands of{.query = by_head(query, "BND", 0),
                      .key = by_head(key_cache, "BSND", 0),
                      .value = by_head(value_cache, "BSND", 0),
                      .out = by_head(out, "BND", 0),
                      .pages = block_table};
  if (std::ssize(context_lens) != query.shape[0]) {
    refuse("contextLens has ", context_lens.size(), " entries, but must have one for each of the ",
           query.shape[0], " queries.");
  }
  add_batched(of, {}, "contextLens", context_lens);
  return of;
}

}  // namespace

Plan fused_infer_attention_score_v3(
    const Tensor& query, const TensorList& key, const TensorList& value,
    const OptionalTensor& pse_shift, const OptionalTensor& atten_mask, Lengths actual_seq_lengths,
    Lengths actual_seq_lengths_kv, const OptionalTensor& block_table,
    const OptionalTensor& query_rope, const OptionalTensor& key_rope, int64_t num_heads,
    double scale, int64_t pre_tokens, int64_t next_tokens, std::string_view input_layout,
    int64_t num_key_value_heads, int64_t sparse_mode, int64_t block_size, bool softmax_lse_flag,
    const Tensor& attention_out, const OptionalTensor& softmax_lse) {
  const auto [input, output] = split_layout(input_layout);
  const bool is_packed = input == "TND";
  const int64_t key_heads = num_key_value_heads == 0 ? num_heads : num_key_value_heads;
  const auto keys = [&, input = input](const Tensor& tensor) {
    if (!block_table) return by_head(tensor, input, key_heads);
    if (tensor.rank() == 5)
      lacks(tensor.name, " has 5 axes, but a tiled cache is not implemented.");
    return by_head(tensor, tensor.rank() == 4 && (is_packed || input == "BNSD") ? "BNSD" : "BSH",
                   key_heads);
  };
  SequenceOperands of{.query = by_head(query, input, num_heads),
                      .key = keys(only_tensor(key, "key")),
                      .value = keys(only_tensor(value, "value")),
                      .out = by_head(attention_out, output, num_heads),
                      .pages = block_table};
  if (query_rope) of.query_rope = by_head(*query_rope, input, num_heads);
  if (key_rope) of.key_rope = keys(*key_rope);
  Plan plan;
  if (softmax_lse_flag) {
    const Tensor& lse = require_given(softmax_lse, "softmaxLse", "with softmaxLseFlag");
    require_dtype(lse, DType::Float);
    of.lse = by_head(lse, is_packed ? "TND" : "BNSD", num_heads);
  } else if (softmax_lse) {
    plan.append(inplace_zero(*softmax_lse));
  }
  check_heads(of, num_heads, key_heads);
  check_latent_heads(of);
  if (block_table && (block_size != of.key.shape[2] || block_size == 0)) {
    refuse("blockSize is ", block_size, ", but the blocks of key have ", of.key.shape[2], " rows.");
  }
  if (block_table && actual_seq_lengths_kv.empty()) refuse("blockTable needs actualSeqLengthsKv.");
  if (is_packed) {
    check_packed_widths(of);
    add_packed(of, actual_seq_lengths, actual_seq_lengths_kv);
  } else {
    // With one query, a card does not look at its lengths.
    add_batched(of, of.query.shape[2] == 1 ? Lengths() : actual_seq_lengths, "actualSeqLengthsKv",
                actual_seq_lengths_kv);
  }
  if (pse_shift) of.bias = of.over_scores(*pse_shift);
  apply_mask(plan, of, {atten_mask, sparse_mode, pre_tokens, next_tokens});
  plan.append(attend_sequences(std::move(of), scale));
  return plan;
}

Plan paged_attention(const Tensor& query, const Tensor& key_cache, const Tensor& value_cache,
                     const Tensor& block_table, Lengths context_lens, int64_t num_heads,
                     int64_t num_key_value_heads, double scale, const Tensor& out) {
  SequenceOperands of =
      one_query_each(query, key_cache, value_cache, block_table, context_lens, out);
  check_heads(of, num_heads, num_key_value_heads);
  return attend_sequences(std::move(of), scale);
}

Plan latent_attention(const Tensor& query, const Tensor& query_rope, const Tensor& cache,
                      const Tensor& rope_cache, const Tensor& block_table, Lengths context_lens,
                      int64_t num_heads, int64_t num_key_value_heads, double scale,
                      const Tensor& out, const OptionalTensor& lse) {
  SequenceOperands of = one_query_each(query, cache, cache, block_table, context_lens, out);
  of.query_rope = by_head(query_rope, "BND", 0);
  of.key_rope = by_head(rope_cache, "BSND", 0);
  Plan plan;
  if (lse) of.lse = by_head(plan.contiguous_output(*lse, DType::Float), "BND", 0);
  check_heads(of, num_heads, num_key_value_heads);
  check_latent_heads(of);
  plan.append(attend_sequences(std::move(of), scale));
  return plan;
}

Plan unpadded_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                        const OptionalTensor& mask, Lengths seq_len, int64_t num_heads,
                        int64_t num_key_value_heads, double scale, const Tensor& out) {
  const auto packed = [](const Tensor& tensor, int64_t heads) {
    return by_head(tensor, tensor.rank() == 2 ? "TH" : "TND", heads);
  };
  SequenceOperands of{packed(query, num_heads), packed(key, num_key_value_heads),
                      packed(value, num_key_value_heads), packed(out, num_heads)};
  check_heads(of, num_heads, num_key_value_heads);
  const int64_t tokens = std::min(query.shape[0], key.shape[0]);
  int64_t start = 0;
  for (const int64_t length : seq_len) {
    if (length < 0 || length > tokens - start) {
      refuse("seqLen is [", join(seq_len), "], but must hold lengths whose sum is at most the ",
             tokens, " tokens.");
    }
    of.sequences.push_back({0, start, length, start, length, kUnbounded, kUnbounded});
    start += length;
  }
  if (mask) of.bias = of.over_scores(mask->rank() == 3 ? mask->unsqueeze(1) : mask->with_rank(4));
  return attend_sequences(std::move(of), scale);
}

}  // namespace hostnpu::ops
