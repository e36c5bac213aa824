#include "kernels/attention.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "ops/attention.plans.h"
#include "ops/checks.h"
#include "ops/fill.plans.h"

namespace hostnpu::ops {
namespace {

constexpr int64_t kUnbounded = int64_t{1} << 56;  // Past any sequence, and safe to add to one.
constexpr int64_t kStatisticRepeats = 8;
constexpr int64_t kCompressedMask = 2048;

// Turns tensors in the caller's layout into views with the axes [batch, head, sequence, size].
class Layout {
 public:
  explicit Layout(std::string_view name) : name_(name) {
    for (char& letter : name_)
      letter = static_cast<char>(std::toupper(static_cast<uint8_t>(letter)));
    if (name_ != "BNSD" && name_ != "BSND" && name_ != "BSH" && name_ != "SBH") {
      refuse("inputLayout is '", name, "', but must be BNSD, BSND, BSH or SBH.");
    }
  }

  // The heads of a tensor, given the size of one.
  int64_t heads(const Tensor& tensor, int64_t head_size) const {
    check_rank(tensor);
    if (tensor.rank() == 4) return tensor.shape[static_cast<int>(name_.find('N'))];
    return tensor.shape[2] / std::max<int64_t>(head_size, 1);
  }

  Tensor operator()(const Tensor& tensor, int64_t heads) const {
    check_rank(tensor);
    Tensor view = tensor;
    if (tensor.rank() == 3) {
      if (heads < 1 || tensor.shape[2] % heads != 0) {
        refuse(tensor.name, " has shape ", tensor.shape, ", but its last axis must hold ", heads,
               " heads.");
      }
      view = (name_ == "SBH" ? tensor.transpose(0, 1) : tensor).unsqueeze(2);
      view.shape[2] = heads;
      view.shape[3] /= heads;
      view.strides[2] = view.shape[3] * view.strides[3];
    }
    return name_ == "BNSD" ? view : view.transpose(1, 2);
  }

 private:
  void check_rank(const Tensor& tensor) const {
    if (static_cast<size_t>(tensor.rank()) == name_.size()) return;
    refuse(tensor.name, " has shape ", tensor.shape, ", which does not fit inputLayout ", name_,
           '.');
  }

  std::string name_;
};

struct Options {
  OptionalTensor pse;
  OptionalTensor drop_mask;
  OptionalTensor padding_mask;
  OptionalTensor atten_mask;
  double scale;
  double keep_prob;
  int64_t pre_tokens;
  int64_t next_tokens;
  int64_t head_num;
  std::string_view input_layout;
  int64_t sparse_mode;
};

void require_heads_shape(const Tensor& view, const Dims& expected) {
  if (view.shape == expected) return;
  refuse(view.name, " has the batch, heads, length and head size ", view.shape, ", but must have ",
         expected, '.');
}

// The checked operands that both directions share.
class Problem {
 public:
  Problem(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value,
          const Options& options)
      : layout_(options.input_layout),
        query_(layout_(query, options.head_num)),
        key_(layout_(key, layout_.heads(key, query_.shape[3]))),
        value_(layout_(value, key_.shape[1])),
        scale_(static_cast<float>(options.scale)),
        keep_probability_(static_cast<float>(options.keep_prob)) {
    check_operands(options.head_num);
    if (options.padding_mask) lacks("paddingMask is given, but must be null.");
    if (options.pse) bias_ = over_scores(*options.pse);
    set_dropout(plan, options);
    set_mask(options);
  }

  // The other tensors of a call, checked and as views by head.
  Tensor like_query(const Tensor& tensor) const { return like(tensor, query_.shape); }
  Tensor like_key(const Tensor& tensor) const { return like(tensor, key_.shape); }
  Tensor like_value(const Tensor& tensor) const { return like(tensor, value_.shape); }
  Tensor like_out(const Tensor& tensor) const { return like(tensor, per_query(value_.shape[3])); }
  Tensor like_scores(const Tensor& tensor) const {
    require_shape(tensor, per_query(key_.shape[2]));
    return tensor;
  }
  Tensor statistic(const Tensor& tensor) const {
    require_shape(tensor, per_query(kStatisticRepeats));
    return tensor;
  }

  kernels::Attention bind(const Memory& memory, const Tensor& out, const Tensor& max,
                          const Tensor& sum) const {
    return {memory(query_), memory(key_), memory(value_),    memory(out),
            memory(max),    memory(sum),  memory(bias_),     memory(blocked_),
            memory(kept_),  scale_,       keep_probability_, before_,
            after_};
  }

 private:
  Dims per_query(int64_t size) const {
    return {query_.shape[0], query_.shape[1], query_.shape[2], size};
  }

  Tensor like(const Tensor& tensor, const Dims& shape) const {
    Tensor view = layout_(tensor, shape[1]);
    require_heads_shape(view, shape);
    return view;
  }

  void check_operands(int64_t head_num) const {
    const int64_t key_heads = key_.shape[1];
    if (query_.shape[1] != head_num)
      refuse("headNum is ", head_num, ", but query has ", query_.shape[1], " heads.");
    if (key_heads < 1 || head_num % key_heads != 0) {
      refuse("key has ", key_heads, " heads, but they must divide the ", head_num, " of query.");
    }
    require_heads_shape(key_, {query_.shape[0], key_heads, key_.shape[2], query_.shape[3]});
    require_heads_shape(value_, {query_.shape[0], key_heads, key_.shape[2], value_.shape[3]});
    require_dtype(key_, query_.dtype);
    require_dtype(value_, query_.dtype);
    if (const int64_t size = std::max(query_.shape[3], value_.shape[3]);
        size > kernels::kMaxHeadSize) {
      refuse("The head size is ", size, ", but may be at most ", kernels::kMaxHeadSize, '.');
    }
  }

  Tensor over_scores(const Tensor& tensor) const {
    const Dims scores = per_query(key_.shape[2]);
    if (broadcast(tensor.shape, scores) != scores) {
      refuse(tensor.name, " has shape ", tensor.shape, ", but must broadcast to the scores, ",
             scores, '.');
    }
    return tensor.expand(scores);
  }

  void set_dropout(Plan& plan, const Options& options) {
    if (!(keep_probability_ > 0 && keep_probability_ <= 1)) {
      refuse("keepProb is ", options.keep_prob, ", but must be above 0 and at most 1.");
    }
    if (keep_probability_ == 1) return;
    if (!options.drop_mask)
      fail(Status::NullArgument, "dropMask is null, but keepProb is below 1.");
    int64_t scores = 0;
    if (__builtin_mul_overflow(per_query(1).product(), key_.shape[2], &scores) ||
        options.drop_mask->numel() * 8 < scores) {
      refuse("dropMask has ", options.drop_mask->numel(),
             " bytes, but must have a bit for each of the ", per_query(key_.shape[2]), " scores.");
    }
    kept_ = plan.contiguous(*options.drop_mask, DType::UInt8);
  }

  void set_mask(const Options& options) {
    const int64_t mode = options.sparse_mode;
    if (mode < 0 || mode > 8) refuse("sparseMode is ", mode, ", but must be from 0 to 8.");
    if (!options.atten_mask) return;  // Everything attends, whatever the mode.
    if (mode <= 1) {
      blocked_ = over_scores(*options.atten_mask);
      return;
    }
    if (mode > 4) lacks("sparseMode is ", mode, ", but must be from 0 to 4.");
    // These modes are given the same triangle whatever the lengths, so there is no need to read it.
    require_shape(*options.atten_mask, {kCompressedMask, kCompressedMask});
    const int64_t diagonal = mode == 2 ? 0 : key_.shape[2] - query_.shape[2];
    after_ = diagonal;
    if (mode != 4) return;
    before_ = std::clamp(options.pre_tokens, -kUnbounded, kUnbounded) - diagonal;
    after_ += std::clamp(options.next_tokens, -kUnbounded, kUnbounded);
  }

  Layout layout_;
  Tensor query_;
  Tensor key_;
  Tensor value_;
  OptionalTensor bias_;
  OptionalTensor blocked_;
  OptionalTensor kept_;
  float scale_;
  float keep_probability_;
  int64_t before_ = kUnbounded;
  int64_t after_ = kUnbounded;
};

const Tensor& from_forward(std::string_view name, const OptionalTensor& tensor) {
  if (!tensor) fail(Status::NullArgument, name, " is null, but must be the forward pass's result.");
  return *tensor;
}

}  // namespace

Plan flash_attention_score(const Tensor& query, const Tensor& key, const Tensor& value,
                           const OptionalTensor& pse, const OptionalTensor& drop_mask,
                           const OptionalTensor& padding_mask, const OptionalTensor& atten_mask,
                           std::span<const int64_t> /*prefix*/, double scale, double keep_prob,
                           int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
                           std::string_view input_layout, int64_t /*inner_precise*/,
                           int64_t sparse_mode, const Tensor& softmax_max,
                           const Tensor& softmax_sum, const OptionalTensor& /*softmax_out*/,
                           const Tensor& out) {
  Plan plan;
  const Problem problem(plan, query, key, value,
                        {pse, drop_mask, padding_mask, atten_mask, scale, keep_prob, pre_tokens,
                         next_tokens, head_num, input_layout, sparse_mode});
  plan.then([problem, result = problem.like_out(out), max = problem.statistic(softmax_max),
             sum = problem.statistic(softmax_sum)](const Memory& memory) {
    kernels::attention(problem.bind(memory, result, max, sum));
  });
  return plan;
}

Plan flash_attention_score_grad(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& grad_output,
    const OptionalTensor& pse, const OptionalTensor& drop_mask, const OptionalTensor& padding_mask,
    const OptionalTensor& atten_mask, const OptionalTensor& softmax_max,
    const OptionalTensor& softmax_sum, const OptionalTensor& /*softmax_in*/,
    const OptionalTensor& attention_out, std::span<const int64_t> /*prefix*/, double scale,
    double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
    std::string_view input_layout, int64_t /*inner_precise*/, int64_t sparse_mode,
    const Tensor& grad_query, const Tensor& grad_key, const Tensor& grad_value,
    const OptionalTensor& grad_pse) {
  Plan plan;
  const Problem problem(plan, query, key, value,
                        {pse, drop_mask, padding_mask, atten_mask, scale, keep_prob, pre_tokens,
                         next_tokens, head_num, input_layout, sparse_mode});
  OptionalTensor of_pse;
  if (grad_pse && grad_pse->numel() > 0) {
    of_pse = problem.like_scores(*grad_pse);
    plan.append(inplace_zero(*of_pse));
  }
  const Tensor out = problem.like_out(from_forward("attentionOut", attention_out));
  const Tensor max = problem.statistic(from_forward("softmaxMax", softmax_max));
  const Tensor sum = problem.statistic(from_forward("softmaxSum", softmax_sum));
  const Tensor of_out = problem.like_out(grad_output);
  const Tensor of_key = problem.like_key(grad_key);
  const Tensor of_value = problem.like_value(grad_value);
  Tensor of_query = problem.like_query(grad_query);
  if (of_query.dtype != DType::Float || of_query.strides[3] != 1) {
    of_query = plan.contiguous_output(of_query, DType::Float);
  }
  const Tensor dots = plan.scratch(DType::Float, out.shape.slice(0, 3));
  plan.then([=](const Memory& memory) {
    kernels::attention_backward(
        problem.bind(memory, out, max, sum),
        kernels::AttentionGradients{memory(of_out), memory(of_query), memory(of_key),
                                    memory(of_value), memory(of_pse), memory(dots)});
  });
  return plan;
}

}  // namespace hostnpu::ops
