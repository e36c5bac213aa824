#include "ops/attention.plans.h"
#include "ops/attention_problem.h"
#include "ops/blocks.h"
#include "ops/checks.h"
#include "ops/fill.plans.h"
#include "ops/random.plans.h"

namespace hostnpu::ops {
namespace {

Plan attend(const Tensor& query, const Tensor& key, const Tensor& value,
            const AttentionOptions& options, const Tensor& softmax_max, const Tensor& softmax_sum,
            const Tensor& out) {
  Plan plan;
  const AttentionProblem problem(plan, query, key, value, options);
  plan.then([problem, result = problem.like_out(out), max = problem.statistic(softmax_max),
             sum = problem.statistic(softmax_sum)](const Memory& memory) {
    for (const AttentionRun& run : problem.runs()) {
      kernels::attention(problem.bind(memory, run, result, max, sum));
    }
  });
  plan.may_repeat(softmax_max);
  plan.may_repeat(softmax_sum);
  return plan;
}

struct ForwardResults {
  OptionalTensor max;
  OptionalTensor sum;
  OptionalTensor out;
};

struct AttentionGradients {
  Tensor out;
  Tensor query;
  Tensor key;
  Tensor value;
  OptionalTensor pse;
};

Plan attend_backward(const Tensor& query, const Tensor& key, const Tensor& value,
                     const AttentionOptions& options, const ForwardResults& forward,
                     const AttentionGradients& given) {
  OptionalTensor of_pse = given.pse && given.pse->numel() > 0 ? given.pse : std::nullopt;
  if (of_pse && options.packed) lacks("gradPse is not implemented in the layout TND.");
  Plan plan;
  AttentionProblem problem(plan, query, key, value, options);
  // The gradient of a pse that broadcasts is summed from that of the scores, a batch at a time.
  const bool sums_pse = of_pse && of_pse->shape != problem.score_shape();
  if (sums_pse) {
    require_shape(*of_pse, options.pse ? options.pse->shape : problem.score_shape());
    plan = {};
    problem = {plan, query, key, value, options, /*one_batch_a_run=*/true};
    of_pse = plan.contiguous_output(of_pse->with_rank(4), DType::Float);
  }
  if (of_pse) plan.append(inplace_zero(*of_pse));

  const char* const reason = "as the forward pass gave it";
  const Tensor out = problem.like_out(require_given(forward.out, "attentionOut", reason));
  const Tensor max = problem.statistic(require_given(forward.max, "softmaxMax", reason));
  const Tensor sum = problem.statistic(require_given(forward.sum, "softmaxSum", reason));
  const AttentionGradients of{problem.like_out(given.out), problem.like_query(given.query),
                              problem.like_key(given.key), problem.like_value(given.value), of_pse};
  const auto shared = std::make_shared<const AttentionProblem>(std::move(problem));
  for (const AttentionRun& run : shared->runs()) {
    Plan part;
    Tensor of_query = run.of_queries(of.query);
    if (of_query.dtype != DType::Float || of_query.strides[3] != 1) {
      of_query = part.contiguous_output(of_query, DType::Float);
    }
    OptionalTensor of_scores;
    if (sums_pse) {
      of_scores = part.scratch(DType::Float, {1, out.shape[1], run.queries, run.keys});
      part.append(inplace_zero(*of_scores));
    } else if (of_pse) {
      of_scores = run.of_batches(*of_pse);
    }
    const Tensor dots = part.scratch(DType::Float, of_query.shape.slice(0, 3));
    part.then([=](const Memory& memory) {
      kernels::attention_backward(
          shared->bind(memory, run, out, max, sum),
          kernels::AttentionGradients{memory(run.of_queries(of.out)), memory(of_query),
                                      memory(run.of_keys(of.key)), memory(run.of_keys(of.value)),
                                      memory(of_scores), memory(dots)});
    });
    if (sums_pse) sum_into(part, Block{{run.batch}, {1}}(*of_pse), *of_scores, true);
    plan.append(std::move(part));
  }
  return plan;
}

// What the fourth version adds to the options.
struct LaterOptions {
  std::initializer_list<const OptionalTensor*> unimplemented;
  int64_t pse_type;
  int64_t seed;
  int64_t offset;
};

// Calls `make` with options that have a mask for dropout, drawn first if none was given.
template <class Make>
Plan with_later_options(const Tensor& query, const Tensor& key, const Tensor& value,
                        AttentionOptions options, const LaterOptions& later, const Make& make) {
  for (const OptionalTensor* tensor : later.unimplemented) {
    if (*tensor && (*tensor)->numel() > 0) lacks((*tensor)->name, " is given, but must be null.");
  }
  if (options.pse && later.pse_type != 1) lacks("pseType is ", later.pse_type, ", but must be 1.");
  options.packed = options.input_layout == "TND";
  if (options.drop_mask || options.keep_prob == 1) return make(options);

  Plan unused;
  const double keep_prob = std::exchange(options.keep_prob, 1);
  const int64_t scores = AttentionProblem(unused, query, key, value, options).scores();
  options.keep_prob = keep_prob;
  Plan plan;
  options.drop_mask = plan.scratch(DType::UInt8, {(scores + 127) / 128 * 16});
  plan.append(dropout_gen_mask(std::array{scores}, 1 - keep_prob, later.seed, later.offset,
                               *options.drop_mask));
  plan.append(make(options));
  return plan;
}

}  // namespace

Plan flash_attention_score(const Tensor& query, const Tensor& key, const Tensor& value,
                           const OptionalTensor& pse, const OptionalTensor& drop_mask,
                           const OptionalTensor& padding_mask, const OptionalTensor& atten_mask,
                           std::span<const int64_t> prefix, double scale, double keep_prob,
                           int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
                           std::string_view input_layout, int64_t /*inner_precise*/,
                           int64_t sparse_mode, const Tensor& softmax_max,
                           const Tensor& softmax_sum, const OptionalTensor& /*softmax_out*/,
                           const Tensor& out) {
  const AttentionOptions options{pse,        drop_mask,   padding_mask, atten_mask,   prefix,
                                 false,      {},          {},           scale,        keep_prob,
                                 pre_tokens, next_tokens, head_num,     input_layout, sparse_mode};
  return attend(query, key, value, options, softmax_max, softmax_sum, out);
}

Plan flash_attention_var_len_score(
    const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& pse,
    const OptionalTensor& drop_mask, const OptionalTensor& padding_mask,
    const OptionalTensor& atten_mask, std::span<const int64_t> prefix,
    std::span<const int64_t> query_ends, std::span<const int64_t> key_ends, double scale,
    double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
    std::string_view input_layout, int64_t /*inner_precise*/, int64_t sparse_mode,
    const Tensor& softmax_max, const Tensor& softmax_sum, const OptionalTensor& /*softmax_out*/,
    const Tensor& out) {
  const AttentionOptions options{pse,        drop_mask,   padding_mask, atten_mask,   prefix,
                                 true,       query_ends,  key_ends,     scale,        keep_prob,
                                 pre_tokens, next_tokens, head_num,     input_layout, sparse_mode};
  return attend(query, key, value, options, softmax_max, softmax_sum, out);
}

Plan flash_attention_score_grad(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& grad_output,
    const OptionalTensor& pse, const OptionalTensor& drop_mask, const OptionalTensor& padding_mask,
    const OptionalTensor& atten_mask, const OptionalTensor& softmax_max,
    const OptionalTensor& softmax_sum, const OptionalTensor& /*softmax_in*/,
    const OptionalTensor& attention_out, std::span<const int64_t> prefix, double scale,
    double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
    std::string_view input_layout, int64_t /*inner_precise*/, int64_t sparse_mode,
    const Tensor& grad_query, const Tensor& grad_key, const Tensor& grad_value,
    const OptionalTensor& grad_pse) {
  const AttentionOptions options{pse,        drop_mask,   padding_mask, atten_mask,   prefix,
                                 false,      {},          {},           scale,        keep_prob,
                                 pre_tokens, next_tokens, head_num,     input_layout, sparse_mode};
  return attend_backward(query, key, value, options, {softmax_max, softmax_sum, attention_out},
                         {grad_output, grad_query, grad_key, grad_value, grad_pse});
}

Plan flash_attention_unpadding_score_grad(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& grad_output,
    const OptionalTensor& pse, const OptionalTensor& drop_mask, const OptionalTensor& padding_mask,
    const OptionalTensor& atten_mask, const OptionalTensor& softmax_max,
    const OptionalTensor& softmax_sum, const OptionalTensor& /*softmax_in*/,
    const OptionalTensor& attention_out, std::span<const int64_t> prefix,
    std::span<const int64_t> query_ends, std::span<const int64_t> key_ends, double scale,
    double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
    std::string_view input_layout, int64_t /*inner_precise*/, int64_t sparse_mode,
    const Tensor& grad_query, const Tensor& grad_key, const Tensor& grad_value,
    const OptionalTensor& grad_pse) {
  const AttentionOptions options{pse,        drop_mask,   padding_mask, atten_mask,   prefix,
                                 true,       query_ends,  key_ends,     scale,        keep_prob,
                                 pre_tokens, next_tokens, head_num,     input_layout, sparse_mode};
  return attend_backward(query, key, value, options, {softmax_max, softmax_sum, attention_out},
                         {grad_output, grad_query, grad_key, grad_value, grad_pse});
}

Plan flash_attention_score_v4(
    const Tensor& query, const Tensor& key, const Tensor& value, const OptionalTensor& pse,
    const OptionalTensor& drop_mask, const OptionalTensor& padding_mask,
    const OptionalTensor& atten_mask, const OptionalTensor& query_rope,
    const OptionalTensor& key_rope, const OptionalTensor& d_scale_q,
    const OptionalTensor& d_scale_k, const OptionalTensor& d_scale_v, const OptionalTensor& sink,
    std::span<const int64_t> prefix, std::span<const int64_t> query_ends,
    std::span<const int64_t> key_ends, std::span<const int64_t> /*query_start*/,
    std::span<const int64_t> /*key_start*/, double scale, double keep_prob, int64_t pre_tokens,
    int64_t next_tokens, int64_t head_num, std::string_view input_layout, int64_t /*inner_precise*/,
    int64_t sparse_mode, int64_t /*out_dtype*/, int64_t pse_type,
    std::string_view /*softmax_layout*/, int64_t seed, int64_t offset, const Tensor& softmax_max,
    const Tensor& softmax_sum, const OptionalTensor& /*softmax_out*/, const Tensor& out) {
  return with_later_options(
      query, key, value,
      {pse, drop_mask, padding_mask, atten_mask, prefix, false, query_ends, key_ends, scale,
       keep_prob, pre_tokens, next_tokens, head_num, input_layout, sparse_mode},
      {{&query_rope, &key_rope, &d_scale_q, &d_scale_k, &d_scale_v, &sink}, pse_type, seed, offset},
      [&](const AttentionOptions& options) {
        return attend(query, key, value, options, softmax_max, softmax_sum, out);
      });
}

Plan flash_attention_score_grad_v4(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& grad_output,
    const OptionalTensor& pse, const OptionalTensor& drop_mask, const OptionalTensor& padding_mask,
    const OptionalTensor& atten_mask, const OptionalTensor& softmax_max,
    const OptionalTensor& softmax_sum, const OptionalTensor& /*softmax_in*/,
    const OptionalTensor& attention_out, const OptionalTensor& sink,
    const OptionalTensor& query_rope, const OptionalTensor& key_rope,
    const OptionalTensor& d_scale_q, const OptionalTensor& d_scale_k,
    const OptionalTensor& d_scale_v, const OptionalTensor& d_scale_grad,
    const OptionalTensor& d_scale_out, std::span<const int64_t> prefix,
    std::span<const int64_t> query_ends, std::span<const int64_t> key_ends,
    std::span<const int64_t> /*query_start*/, std::span<const int64_t> /*key_start*/, double scale,
    double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
    std::string_view input_layout, std::string_view /*softmax_layout*/, int64_t /*inner_precise*/,
    int64_t sparse_mode, int64_t pse_type, int64_t seed, int64_t offset, int64_t /*out_dtype*/,
    const Tensor& grad_query, const Tensor& grad_key, const Tensor& grad_value,
    const OptionalTensor& /*grad_query_rope*/, const OptionalTensor& /*grad_key_rope*/,
    const OptionalTensor& grad_pse, const OptionalTensor& /*grad_sink*/) {
  return with_later_options(
      query, key, value,
      {pse, drop_mask, padding_mask, atten_mask, prefix, false, query_ends, key_ends, scale,
       keep_prob, pre_tokens, next_tokens, head_num, input_layout, sparse_mode},
      {{&sink, &query_rope, &key_rope, &d_scale_q, &d_scale_k, &d_scale_v, &d_scale_grad,
        &d_scale_out},
       pse_type,
       seed,
       offset},
      [&](const AttentionOptions& options) {
        return attend_backward(query, key, value, options,
                               {softmax_max, softmax_sum, attention_out},
                               {grad_output, grad_query, grad_key, grad_value, grad_pse});
      });
}

}  // namespace hostnpu::ops
