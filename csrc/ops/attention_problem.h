// The checked operands that all forms of fused attention share.
#pragma once

#include <string>
#include <vector>

#include "kernels/attention.h"
#include "ops/plan.h"

namespace hostnpu::ops {

inline constexpr int64_t kUnbounded = int64_t{1}
                                      << 56;      // Past any sequence, and safe to add to one.
inline constexpr int64_t kCompressedMask = 2048;  // The side of the mask of sparse modes 2 to 4.

// A view with the axes [batch, head, sequence, size] of a tensor whose axes are these letters.
// T is a sequence, and H holds `heads` heads.
Tensor by_head(const Tensor& tensor, std::string_view letters, int64_t heads);
void require_heads_shape(const Tensor& view, const Dims& expected);

// In sparse mode 0 a card skips what lies outside the window, so a mask must exclude that too.
void check_mask_within_window(Plan& plan, const Tensor& planes, int64_t before, int64_t after);

struct AttentionOptions {
  OptionalTensor pse;
  OptionalTensor drop_mask;
  OptionalTensor padding_mask;
  OptionalTensor atten_mask;
  std::span<const int64_t> prefix;
  bool packed;  // The layout is TND, and the sequences end where these two say.
  std::span<const int64_t> query_ends;
  std::span<const int64_t> key_ends;
  double scale;
  double keep_prob;
  int64_t pre_tokens;
  int64_t next_tokens;
  int64_t head_num;
  std::string_view input_layout;
  int64_t sparse_mode;
};

// Turns tensors in the caller's layout into views with the axes [batch, head, sequence, size].
// Packed sequences are one batch.
class HeadLayout {
 public:
  HeadLayout(std::string_view name, bool packed);

  // The heads of a tensor, given the size of one.
  int64_t heads(const Tensor& tensor, int64_t head_size) const;
  Tensor operator()(const Tensor& tensor, int64_t heads) const {
    return by_head(tensor, name_, heads);
  }

 private:
  std::string name_;
};

// What one call of the kernel computes: some batches, or one of the packed sequences.
struct AttentionRun {
  int64_t batch, batches;
  int64_t query, queries;
  int64_t key, keys;
  int64_t prefix;
  int64_t first_score;  // Counted over all runs.

  Tensor of_batches(const Tensor& view) const { return view.narrow(0, batch, batches); }
  Tensor of_queries(const Tensor& view) const { return of_batches(view).narrow(2, query, queries); }
  Tensor of_keys(const Tensor& view) const { return of_batches(view).narrow(2, key, keys); }
};

class AttentionProblem {
 public:
  AttentionProblem(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value,
                   const AttentionOptions& options, bool one_batch_a_run = false);

  // The other tensors of a call, checked and as views by head.
  Tensor like_query(const Tensor& tensor) const { return like(tensor, query_.shape); }
  Tensor like_key(const Tensor& tensor) const { return like(tensor, key_.shape); }
  Tensor like_value(const Tensor& tensor) const { return like(tensor, value_.shape); }
  Tensor like_out(const Tensor& tensor) const { return like(tensor, per_query(value_.shape[3])); }
  Tensor statistic(const Tensor& tensor) const;
  Dims score_shape() const { return per_query(key_.shape[2]); }
  int64_t scores() const { return scores_; }

  const std::vector<AttentionRun>& runs() const { return runs_; }
  kernels::Attention bind(const Memory& memory, const AttentionRun& run, const Tensor& out,
                          const Tensor& max, const Tensor& sum) const;

 private:
  Dims per_query(int64_t size) const {
    return {query_.shape[0], query_.shape[1], query_.shape[2], size};
  }
  Tensor like(const Tensor& tensor, const Dims& shape) const;

  void check_operands(int64_t head_num) const;
  void set_runs(const AttentionOptions& options, bool one_batch_a_run);
  void set_bias(const Tensor& pse);
  void set_dropout(Plan& plan, const AttentionOptions& options);
  void set_mask(Plan& plan, const AttentionOptions& options);
  void set_given_mask(const Tensor& mask);

  HeadLayout layout_;
  bool packed_;
  Tensor query_;
  Tensor key_;
  Tensor value_;
  OptionalTensor bias_;
  OptionalTensor blocked_;
  OptionalTensor kept_;
  float scale_;
  float keep_probability_;
  int64_t pre_tokens_;
  int64_t next_tokens_;
  int64_t window_mode_ = 0;  // A sparse mode whose mask is not read, or 0.
  int64_t scores_ = 0;
  std::vector<AttentionRun> runs_;
};

}  // namespace hostnpu::ops
