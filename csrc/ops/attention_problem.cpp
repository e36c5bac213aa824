#include "ops/attention_problem.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "ops/checks.h"
#include "runtime/limits.h"

namespace hostnpu::ops {
namespace {

constexpr int64_t kStatisticRepeats = 8;
constexpr int64_t kCompressedPrefixMask = 3072;

void require_axes(const Tensor& tensor, std::string_view letters) {
  if (static_cast<size_t>(tensor.rank()) == letters.size()) return;
  refuse(tensor.name, " has shape ", tensor.shape, ", which does not fit inputLayout ", letters,
         '.');
}

void require_ends(std::string_view name, std::span<const int64_t> ends, int64_t tokens) {
  if (!ends.empty() && ends.front() > 0 && ends.back() == tokens && std::ranges::is_sorted(ends)) {
    return;
  }
  refuse(name, " is [", join(ends), "], but must hold cumulative ends, with no leading 0, up to ",
         tokens, '.');
}

void scan_outside_window(const kernels::View& mask, int64_t before, int64_t after) {
  for (int64_t plane = 0; plane < mask.shape[0] * mask.shape[1]; ++plane) {
    for (int64_t row = 0; row < mask.shape[2]; ++row) {
      const uint8_t* flags = mask.as<uint8_t>() + (plane / mask.shape[1] * mask.strides[0]) +
                             (plane % mask.shape[1] * mask.strides[1]) + (row * mask.strides[2]);
      for (int64_t column = 0; column < mask.shape[3]; ++column) {
        const bool inside = column >= row - before && column <= row + after;
        if (inside || flags[column * mask.strides[3]] != 0) continue;
        fail(Status::KernelFault,
             "attenMask lets positions attend outside the window of preTokens ", before,
             " and nextTokens ", after, '.');
      }
    }
  }
}

}  // namespace

Tensor by_head(const Tensor& tensor, std::string_view letters, int64_t heads) {
  require_axes(tensor, letters);
  Tensor view = tensor;
  view.shape = view.strides = Dims::filled(4, 1);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const char letter = letters[axis];
    const auto target = static_cast<int>(std::string_view("BNSD").find(letter == 'T'   ? 'S'
                                                                       : letter == 'H' ? 'D'
                                                                                       : letter));
    view.shape[target] = tensor.shape[axis];
    view.strides[target] = tensor.strides[axis];
  }
  if (!letters.ends_with('H')) return view;
  if (heads < 1 || view.shape[3] % heads != 0) {
    refuse(tensor.name, " has shape ", tensor.shape, ", but its last axis must hold ", heads,
           " heads.");
  }
  view.shape[1] = heads;
  view.shape[3] /= heads;
  view.strides[1] = view.shape[3] * view.strides[3];
  return view;
}

void require_heads_shape(const Tensor& view, const Dims& expected) {
  if (view.shape == expected) return;
  refuse(view.name, " has the batch, heads, length and head size ", view.shape, ", but must have ",
         expected, '.');
}

void check_mask_within_window(Plan& plan, const Tensor& planes, int64_t before, int64_t after) {
  if (before >= planes.shape[2] - 1 && after >= planes.shape[3] - 1) return;
  plan.then([=](const Memory& memory) { scan_outside_window(memory(planes), before, after); });
}

HeadLayout::HeadLayout(std::string_view name, bool packed) : name_(name) {
  for (char& letter : name_) letter = static_cast<char>(std::toupper(static_cast<uint8_t>(letter)));
  if (packed ? name_ == "TND"
             : name_ == "BNSD" || name_ == "BSND" || name_ == "BSH" || name_ == "SBH") {
    return;
  }
  refuse("inputLayout is '", name, "', but must be ", packed ? "TND." : "BNSD, BSND, BSH or SBH.");
}

int64_t HeadLayout::heads(const Tensor& tensor, int64_t head_size) const {
  require_axes(tensor, name_);
  if (name_.ends_with('D')) return tensor.shape[static_cast<int>(name_.find('N'))];
  return tensor.shape[2] / std::max<int64_t>(head_size, 1);
}

AttentionProblem::AttentionProblem(Plan& plan, const Tensor& query, const Tensor& key,
                                   const Tensor& value, const AttentionOptions& options,
                                   bool one_batch_a_run)
    : layout_(options.input_layout, options.packed),
      packed_(options.packed),
      query_(layout_(query, options.head_num)),
      key_(layout_(key, layout_.heads(key, query_.shape[3]))),
      value_(layout_(value, key_.shape[1])),
      scale_(static_cast<float>(options.scale)),
      keep_probability_(static_cast<float>(options.keep_prob)),
      pre_tokens_(std::clamp(options.pre_tokens, -kUnbounded, kUnbounded)),
      next_tokens_(std::clamp(options.next_tokens, -kUnbounded, kUnbounded)) {
  check_operands(options.head_num);
  if (options.padding_mask) refuse("paddingMask is given, but must be null. Use attenMask.");
  set_runs(options, one_batch_a_run || (options.atten_mask && options.sparse_mode == 6));
  set_dropout(plan, options);
  set_mask(plan, options);
  if (options.pse) set_bias(*options.pse);
}

Tensor AttentionProblem::statistic(const Tensor& tensor) const {
  require_shape(tensor, packed_ ? Dims{query_.shape[2], query_.shape[1], kStatisticRepeats}
                                : per_query(kStatisticRepeats));
  return packed_ ? layout_(tensor, query_.shape[1]) : tensor;
}

kernels::Attention AttentionProblem::bind(const Memory& memory, const AttentionRun& run,
                                          const Tensor& out, const Tensor& max,
                                          const Tensor& sum) const {
  // A packed sequence uses the top left corner of the mask.
  const auto of_scores = [&](const OptionalTensor& view) {
    if (!view) return kernels::View{};
    return memory(run.of_batches(*view).narrow(2, 0, run.queries).narrow(3, 0, run.keys));
  };
  const int64_t diagonal = window_mode_ == 2 ? 0 : run.keys - run.queries;
  const int64_t after = window_mode_ == 4 ? diagonal + next_tokens_ : diagonal;
  return {.query = memory(run.of_queries(query_)),
          .key = memory(run.of_keys(key_)),
          .value = memory(run.of_keys(value_)),
          .out = memory(run.of_queries(out)),
          .row_max = memory(run.of_queries(max)),
          .row_sum = memory(run.of_queries(sum)),
          .bias = of_scores(bias_),
          .blocked = of_scores(blocked_),
          .kept = memory(kept_),
          .first_kept_bit = run.first_score,
          .scale = scale_,
          .keep_probability = keep_probability_,
          .before = window_mode_ == 4 ? pre_tokens_ - diagonal : kUnbounded,
          .after = window_mode_ == 0 ? kUnbounded : after,
          .prefix = run.prefix};
}

Tensor AttentionProblem::like(const Tensor& tensor, const Dims& shape) const {
  Tensor view = layout_(tensor, shape[1]);
  require_heads_shape(view, shape);
  return view;
}

void AttentionProblem::check_operands(int64_t head_num) const {
  const int64_t key_heads = key_.shape[1];
  if (query_.shape[1] != head_num) {
    refuse("headNum is ", head_num, ", but query has ", query_.shape[1], " heads.");
  }
  if (key_heads < 1 || head_num % key_heads != 0) {
    refuse("key has ", key_heads, " heads, but they must divide the ", head_num, " of query.");
  }
  require_heads_shape(key_, {query_.shape[0], key_heads, key_.shape[2], query_.shape[3]});
  require_heads_shape(value_, {query_.shape[0], key_heads, key_.shape[2], value_.shape[3]});
  if (const int64_t size = std::max(query_.shape[3], value_.shape[3]);
      size > kernels::kMaxHeadSize) {
    refuse("The head size is ", size, ", but may be at most ", kernels::kMaxHeadSize, '.');
  }
}

void AttentionProblem::set_runs(const AttentionOptions& options, bool one_batch_a_run) {
  const auto add = [&](AttentionRun run) {
    int64_t scores = 0;
    run.first_score = scores_;
    if (__builtin_mul_overflow(run.batches * query_.shape[1] * run.queries, run.keys, &scores) ||
        __builtin_add_overflow(scores_, scores, &scores_)) {
      refuse("query and key have too many positions: the number of their scores overflows.");
    }
    runs_.push_back(run);
  };
  const int64_t batches = query_.shape[0];
  if (!packed_) {
    const int64_t step = one_batch_a_run ? 1 : batches;
    if (one_batch_a_run && std::cmp_greater(batches, runtime::kMaxArraySize)) {
      lacks("query has ", batches, " batches, but may have at most ", runtime::kMaxArraySize, '.');
    }
    for (int64_t batch = 0; batch < batches; batch += step) {
      add({batch, step, 0, query_.shape[2], 0, key_.shape[2], 0, 0});
    }
    return;
  }
  require_ends("queryEnds", options.query_ends, query_.shape[2]);
  require_ends("keyEnds", options.key_ends, key_.shape[2]);
  if (options.query_ends.size() != options.key_ends.size()) {
    refuse("queryEnds has ", options.query_ends.size(), " entries and keyEnds has ",
           options.key_ends.size(), ", but both must have one for each sequence.");
  }
  for (size_t index = 0; index < options.query_ends.size(); ++index) {
    const int64_t query = index == 0 ? 0 : options.query_ends[index - 1];
    const int64_t key = index == 0 ? 0 : options.key_ends[index - 1];
    add({0, 1, query, options.query_ends[index] - query, key, options.key_ends[index] - key, 0, 0});
  }
}

void AttentionProblem::set_bias(const Tensor& pse) {
  if (packed_) lacks("pse is not implemented in the layout TND.");
  if (broadcast(pse.shape, score_shape()) != score_shape()) {
    refuse("pse has shape ", pse.shape, ", but must broadcast to the scores, ", score_shape(), '.');
  }
  bias_ = pse.expand(score_shape());
}

void AttentionProblem::set_dropout(Plan& plan, const AttentionOptions& options) {
  if (!(keep_probability_ > 0 && keep_probability_ <= 1)) {
    refuse("keepProb is ", options.keep_prob, ", but must be above 0 and at most 1.");
  }
  if (keep_probability_ == 1) return;
  const Tensor& mask = require_given(options.drop_mask, "dropMask", "as keepProb is below 1");
  if (mask.numel() * 8 < scores_) {
    refuse("dropMask has ", mask.numel(), " bytes, but must have a bit for each of the ", scores_,
           " scores.");
  }
  kept_ = plan.contiguous(mask, DType::UInt8);
}

void AttentionProblem::set_mask(Plan& plan, const AttentionOptions& options) {
  const int64_t mode = options.sparse_mode;
  if (mode < 0 || (packed_ ? mode == 5 || mode > 8 : mode > 6)) {
    refuse("sparseMode is ", mode, ", but must be from 0 to ",
           packed_ ? "4 or from 6 to 8." : "6.");
  }
  if (!options.atten_mask) return;  // Everything attends, whatever the mode.
  const Tensor& mask = *options.atten_mask;
  if (mode > 6) lacks("sparseMode ", mode, " is not implemented.");
  const int64_t sequences = packed_ ? std::ssize(runs_) : query_.shape[0];
  if (mode >= 5 && std::ssize(options.prefix) != sequences) {
    refuse("prefix is [", join(options.prefix), "], but this sparseMode needs ", sequences,
           " lengths.");
  }
  if (mode <= 1 || mode == 5) {
    set_given_mask(mask);
    if (mode == 0) check_mask_within_window(plan, mask.with_rank(4), pre_tokens_, next_tokens_);
    return;
  }
  // These modes are given the same triangle whatever the lengths, so there is no need to read it.
  require_shape(mask, {mode == 6 ? kCompressedPrefixMask : kCompressedMask, kCompressedMask});
  window_mode_ = mode;
  for (size_t index = 0; mode == 6 && index < runs_.size(); ++index) {
    runs_[index].prefix = std::clamp<int64_t>(options.prefix[index], 0, kUnbounded);
  }
}

void AttentionProblem::set_given_mask(const Tensor& mask) {
  Dims scores = score_shape();
  if (packed_) {
    scores[2] = std::ranges::max(runs_, {}, &AttentionRun::queries).queries;
    scores[3] = std::ranges::max(runs_, {}, &AttentionRun::keys).keys;
  }
  std::vector<Dims> accepted{{scores[2], scores[3]}};
  if (!packed_) {
    accepted.insert(accepted.end(),
                    {{1, 1, scores[2], scores[3]}, {scores[0], 1, scores[2], scores[3]}, scores});
  }
  if (std::ranges::count(accepted, mask.shape) == 0) {
    refuse("attenMask has shape ", mask.shape, ", but must have shape ", join(accepted, " or "),
           '.');
  }
  blocked_ = mask.expand(scores);
}

}  // namespace hostnpu::ops
