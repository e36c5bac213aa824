#include "kernels/attention.h"

#include <array>

#include "kernels/loops/math.h"
#include "kernels/loops/multiply.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/scores.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kQueries = 96;  // In one tile.
constexpr int64_t kKeys = 128;

struct alignas(64) AttentionBuffers {
  std::array<float, kQueries * kKeys> scores;
  std::array<float, kQueries * kKeys> score_gradients;
  std::array<float, kKeys * kMaxHeadSize> sums;
  std::array<float, kKeys * kMaxHeadSize> more_sums;
};

float& statistic(const Matrix& statistics, int64_t row, int64_t repeat = 0) {
  return *reinterpret_cast<float*>(statistics.at(row, repeat));
}

// One past the last key that the queries before `query_end` may attend to.
int64_t key_end(const Attention& problem, int64_t query_end) {
  return std::max(query_end + problem.after, problem.prefix);
}

// The scores of some queries of one head against some keys. Rows are padded to whole packets with
// excluded scores.
class ScoreTile {
 public:
  ScoreTile(const Attention& problem, Head head, int64_t query, int64_t queries, int64_t key,
            int64_t keys)
      : problem_(problem),
        head_(head),
        query_(query),
        key_(key),
        scores_(Matrix::of(on_core<AttentionBuffers>().scores.data(), queries, keys, kKeys)) {}

  const Matrix& scores() const { return scores_; }
  int64_t padded_keys() const { return ceil_div(scores_.columns, kLanes) * kLanes; }

  void compute(const Matrix& queries, const Matrix& keys) const {
    multiply(scores_, queries, keys.transposed(), false);
    for (int64_t row = 0; row < scores_.rows; ++row) finish_row(row);
  }

  // Zeroes the dropped entries of a row of this tile's shape, and scales up the others.
  void drop(int64_t row, float* values) const {
    if (problem_.kept.data == nullptr) return;
    const Dims& shape = problem_.query.shape;
    const int64_t first =
        ((head_.batch * shape[1] + head_.index) * shape[2] + query_ + row) * problem_.key.shape[2] +
        key_ + problem_.first_kept_bit;
    const auto* bits = problem_.kept.as<const uint8_t>();
    const float factor = 1 / problem_.keep_probability;
    for (int64_t j = 0; j < scores_.columns; ++j) {
      values[j] *= factor * static_cast<float>(bits[(first + j) >> 3] >> ((first + j) & 7) & 1);
    }
  }

 private:
  void finish_row(int64_t row) const {
    float* values = scores_.floats(row);
    const int64_t count = scores_.columns;
    const int64_t query = query_ + row;
    if (problem_.bias.data != nullptr) {
      alignas(64) std::array<float, kKeys> bias;
      widen(Matrix::of(bias.data(), 1, count, kKeys),
            head_.of(problem_.bias).block(query, key_, 1, count));
      transform(values, count, std::plus(), values, bias.data());
    }
    scale_row(values, count, problem_.scale);
    if (problem_.blocked.data != nullptr) {
      exclude(values, head_.of(problem_.blocked).block(query, key_, 1, count));
    }
    const int64_t begin = std::clamp<int64_t>(query - problem_.before - key_, 0, count);
    const int64_t end = std::clamp<int64_t>(key_end(problem_, query + 1) - key_, begin, count);
    std::fill(values, values + begin, kExcluded);
    std::fill(values + end, values + padded_keys(), kExcluded);
  }

  const Attention& problem_;
  Head head_;
  int64_t query_;
  int64_t key_;
  Matrix scores_;
};

Head key_head(const Attention& problem, Head head) {
  return {head.batch, head.index / (problem.query.shape[1] / problem.key.shape[1])};
}

void attend(const Attention& problem, Head head, int64_t first, int64_t count) {
  const Matrix queries = head.of(problem.query).row_range(first, count);
  const Matrix keys = key_head(problem, head).of(problem.key);
  const Matrix values = key_head(problem, head).of(problem.value);
  const Matrix out =
      Matrix::of(on_core<AttentionBuffers>().sums.data(), count, values.columns, values.columns);
  std::array<RunningSoftmax, kQueries> softmax{};
  clear(out);

  const int64_t end = std::min(keys.rows, key_end(problem, first + count));
  for (int64_t key = std::max<int64_t>(first - problem.before, 0); key < end; key += kKeys) {
    const int64_t width = std::min(kKeys, end - key);
    const ScoreTile tile(problem, head, first, count, key, width);
    tile.compute(queries, keys.row_range(key, width));
    for (int64_t row = 0; row < count; ++row) {
      float* scores = tile.scores().floats(row);
      softmax[row].add(scores, tile.padded_keys(), out.floats(row), out.columns);
      tile.drop(row, scores);
    }
    multiply(out, tile.scores(), values.row_range(key, width), true);
  }

  const Matrix row_max = head.of(problem.row_max);
  const Matrix row_sum = head.of(problem.row_sum);
  for (int64_t row = 0; row < count; ++row) {
    softmax[row].finish(out.floats(row), out.columns);
    for (int64_t repeat = 0; repeat < row_max.columns; ++repeat) {
      statistic(row_max, first + row, repeat) = softmax[row].max;
      statistic(row_sum, first + row, repeat) = softmax[row].sum;
    }
  }
  narrow(head.of(problem.out).row_range(first, count), out);
}

void run_attention(const Attention& problem) {
  const Dims& shape = problem.query.shape;
  const int64_t tiles = ceil_div(shape[2], kQueries);
  const int64_t heads = shape[0] * shape[1];
  const int64_t cost = problem.key.shape[2] * shape[3] * ceil_div(std::min(shape[2], kQueries), 4);
  parallel_for(heads * tiles, cost, [&](int64_t begin, int64_t end) {
    for (int64_t unit = begin; unit < end; ++unit) {
      // From both ends in turn, since under a causal mask the later tiles have more to do.
      const int64_t position = unit % tiles;
      const int64_t first =
          (position % 2 == 0 ? position / 2 : tiles - 1 - position / 2) * kQueries;
      const Head head{unit / tiles / shape[1], unit / tiles % shape[1]};
      attend(problem, head, first, std::min(kQueries, shape[2] - first));
    }
  });
}

float* row_dots(const Attention& problem, const AttentionGradients& gradients, Head head) {
  const Dims& shape = problem.query.shape;
  return gradients.row_dots.as<float>() + (head.batch * shape[1] + head.index) * shape[2];
}

// Each row's dot product of the output with its gradient is the term that softmax subtracts.
void prepare_head(const Attention& problem, const AttentionGradients& gradients, Head head) {
  clear(head.of(gradients.query));
  const Matrix out = head.of(problem.out);
  const Matrix grad_out = head.of(gradients.out);
  float* dots = row_dots(problem, gradients, head);
  for (int64_t first = 0; first < out.rows; first += kKeys) {
    const int64_t count = std::min(kKeys, out.rows - first);
    const Matrix a =
        Matrix::of(on_core<AttentionBuffers>().sums.data(), count, out.columns, out.columns);
    const Matrix b =
        Matrix::of(on_core<AttentionBuffers>().more_sums.data(), count, out.columns, out.columns);
    widen(a, out.row_range(first, count));
    widen(b, grad_out.row_range(first, count));
    for (int64_t row = 0; row < count; ++row) {
      Packet sum = splat(0);
      for (int64_t j = 0; j < out.columns; j += kLanes) {
        const int64_t lanes = std::min(kLanes, out.columns - j);
        sum = multiply_add(load_part(a.floats(row) + j, lanes), load_part(b.floats(row) + j, lanes),
                           sum);
      }
      dots[first + row] = Eigen::internal::predux(sum);
    }
  }
}

// Adds what one query head gives to the gradients of a tile of keys and values, and to its own.
void backward_tiles(const Attention& problem, const AttentionGradients& gradients, Head head,
                    int64_t key, const Matrix& grad_keys, const Matrix& grad_values) {
  const int64_t width = grad_keys.rows;
  const Matrix keys = key_head(problem, head).of(problem.key).row_range(key, width);
  const Matrix values = key_head(problem, head).of(problem.value).row_range(key, width);
  const Matrix row_max = head.of(problem.row_max);
  const Matrix row_sum = head.of(problem.row_sum);
  const float* dots = row_dots(problem, gradients, head);
  const float scale = problem.scale;

  const int64_t end = std::min(problem.query.shape[2], key + width + problem.before);
  const int64_t begin = key < problem.prefix ? 0 : std::max<int64_t>(key - problem.after, 0);
  for (int64_t first = begin; first < end; first += kQueries) {
    const int64_t count = std::min(kQueries, end - first);
    // Keys past the window of the tile's last query get nothing from it.
    const int64_t seen = std::min(width, key_end(problem, first + count) - key);
    const Matrix queries = head.of(problem.query).row_range(first, count);
    const Matrix grad_out = head.of(gradients.out).row_range(first, count);
    const Matrix grad_scores =
        Matrix::of(on_core<AttentionBuffers>().score_gradients.data(), count, seen, kKeys);
    const ScoreTile tile(problem, head, first, count, key, seen);
    tile.compute(queries, keys.row_range(0, seen));
    multiply(grad_scores, grad_out, values.row_range(0, seen).transposed(), false);
    for (int64_t row = 0; row < count; ++row) {
      float* weights = tile.scores().floats(row);
      float* grads = grad_scores.floats(row);
      const float sum = statistic(row_sum, first + row);
      exponentiate(weights, tile.padded_keys(), statistic(row_max, first + row),
                   sum == 0 ? 0 : 1 / sum);
      tile.drop(row, grads);
      const float dot = dots[first + row];
      const auto softmax_backward = [=](Packet weight, Packet grad) {
        return weight * (grad - dot) * scale;
      };
      transform(grads, seen, softmax_backward, weights, grads);
      tile.drop(row, weights);
    }
    if (gradients.bias.data != nullptr) {
      narrow(head.of(gradients.bias).block(first, key, count, seen), grad_scores);
    }
    multiply(grad_values.row_range(0, seen), tile.scores().transposed(), grad_out, true);
    multiply(grad_keys.row_range(0, seen), grad_scores.transposed(), queries, true);
    multiply(head.of(gradients.query).row_range(first, count), grad_scores, keys.row_range(0, seen),
             true);
  }
}

// One thread takes a key head with all its query heads, so no two add to the same gradient.
void run_attention_backward(const Attention& problem, const AttentionGradients& gradients) {
  const Dims& shape = problem.key.shape;
  if (shape[1] == 0) return;
  const int64_t group = problem.query.shape[1] / shape[1];
  const int64_t value_size = problem.value.shape[3];
  const int64_t cost = group * problem.query.shape[2] * shape[2];
  parallel_for(shape[0] * shape[1], cost * 16, [&](int64_t begin, int64_t end) {
    for (int64_t unit = begin; unit < end; ++unit) {
      const Head shared{unit / shape[1], unit % shape[1]};
      const auto member = [&](int64_t i) { return Head{shared.batch, shared.index * group + i}; };
      for (int64_t i = 0; i < group; ++i) prepare_head(problem, gradients, member(i));
      for (int64_t key = 0; key < shape[2]; key += kKeys) {
        const int64_t width = std::min(kKeys, shape[2] - key);
        const Matrix grad_keys =
            Matrix::of(on_core<AttentionBuffers>().sums.data(), width, shape[3], shape[3]);
        const Matrix grad_values =
            Matrix::of(on_core<AttentionBuffers>().more_sums.data(), width, value_size, value_size);
        clear(grad_keys);
        clear(grad_values);
        for (int64_t i = 0; i < group; ++i) {
          backward_tiles(problem, gradients, member(i), key, grad_keys, grad_values);
        }
        narrow(shared.of(gradients.key).row_range(key, width), grad_keys);
        narrow(shared.of(gradients.value).row_range(key, width), grad_values);
      }
    }
  });
}

const Provide kAttention(attention, run_attention);
const Provide kAttentionBackward(attention_backward, run_attention_backward);

}  // namespace
}  // namespace hostnpu::kernels
