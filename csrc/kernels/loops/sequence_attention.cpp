// The query heads that share a key head are stacked as the rows of one matrix, so that a decoding
// step reads each key once.
#include "kernels/sequence_attention.h"

#include <array>
#include <vector>

#include "kernels/loops/multiply.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/scores.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kStackedRows = 96;
constexpr int64_t kKeyRun = 128;

struct alignas(64) StackBuffers {
  std::array<float, kStackedRows * kMaxHeadSize> queries;
  std::array<float, kStackedRows * kMaxHeadSize> sums;
  std::array<float, kStackedRows * kKeyRun> scores;
  std::array<float, kKeyRun> bias;
};

// Some rows of one sequence and key head. They go through the heads of a query, and then the next.
class Stack {
 public:
  Stack(const SequenceAttention& problem, int64_t number, int64_t key_head, int64_t first)
      : problem_(problem),
        sequence_(problem.sequences[number]),
        number_(number),
        key_head_(key_head),
        group_(problem.query.shape[1] / problem.key.shape[1]),
        first_(first),
        rows_(std::min(kStackedRows, sequence_.queries * group_ - first)) {}

  void attend() const {
    const int64_t size = problem_.query.shape[3];
    const int64_t width = problem_.value.shape[3];
    const Matrix queries = stacked(problem_.query, own_.queries.data());
    const bool has_rope = problem_.query_rope.data != nullptr;
    const Matrix ropes =
        has_rope ? stacked(problem_.query_rope, own_.queries.data() + rows_ * size) : Matrix{};
    const Matrix sums = Matrix::of(own_.sums.data(), rows_, width, width);
    std::array<RunningSoftmax, kStackedRows> softmax{};
    clear(sums);

    const int64_t end = std::min(sequence_.keys, query_of(rows_ - 1) + sequence_.after + 1);
    for (int64_t key = std::max<int64_t>(query_of(0) - sequence_.before, 0); key < end;) {
      const auto [head, position] = place_of(key);
      const int64_t count = std::min({kKeyRun, end - key, problem_.key.shape[2] - position});
      const auto run = [&, head = head, position = position](const View& view) {
        return head.of(view).row_range(position, count);
      };
      const Matrix scores = Matrix::of(own_.scores.data(), rows_, count, kKeyRun);
      multiply(scores, queries, run(problem_.key).transposed(), false);
      if (has_rope) multiply(scores, ropes, run(problem_.key_rope).transposed(), true);
      for (int64_t row = 0; row < rows_; ++row) {
        const int64_t padded = finish_scores(scores.floats(row), row, key, count);
        softmax[row].add(scores.floats(row), padded, sums.floats(row), width);
      }
      multiply(sums, scores, run(problem_.value), true);
      key += count;
    }

    for (int64_t row = 0; row < rows_; ++row) {
      softmax[row].finish(sums.floats(row), width);
      narrow(row_of(problem_.out, row), sums.row_range(row, 1));
      if (problem_.lse.data == nullptr) continue;
      *row_of(problem_.lse, row).floats(0) = softmax[row].max + std::log(softmax[row].sum);
    }
  }

 private:
  struct Place {
    Head head;
    int64_t position;
  };

  int64_t query_of(int64_t row) const { return (first_ + row) / group_; }
  int64_t head_of(int64_t row) const { return key_head_ * group_ + (first_ + row) % group_; }

  Matrix row_of(const View& view, int64_t row) const {
    return Head{sequence_.batch, head_of(row)}.of(view).row_range(sequence_.query + query_of(row),
                                                                  1);
  }

  Matrix stacked(const View& view, float* buffer) const {
    const Matrix rows = Matrix::of(buffer, rows_, view.shape[3], view.shape[3]);
    for (int64_t row = 0; row < rows_; ++row) widen(rows.row_range(row, 1), row_of(view, row));
    return rows;
  }

  // The plan has checked the pages. One that a race has changed since still stays in the cache.
  Place place_of(int64_t key) const {
    const View& pages = problem_.pages;
    if (pages.data == nullptr) return {{sequence_.batch, key_head_}, sequence_.key + key};
    const int64_t length = problem_.key.shape[2];
    const int64_t page =
        pages.as<int32_t>()[number_ * pages.strides[0] + key / length * pages.strides[1]];
    return {{std::clamp<int64_t>(page, 0, problem_.key.shape[0] - 1), key_head_}, key % length};
  }

  // Returns their number, once they are padded to whole packets with excluded ones.
  int64_t finish_scores(float* scores, int64_t row, int64_t key, int64_t count) const {
    const int64_t query = query_of(row);
    const auto part = [&](const View& view) {
      return Head{number_, head_of(row)}.of(view).block(query, key, 1, count);
    };
    scale_row(scores, count, problem_.scale);
    if (problem_.bias.data != nullptr) {
      widen(Matrix::of(own_.bias.data(), 1, count, kKeyRun), part(problem_.bias));
      transform(scores, count, std::plus(), scores, own_.bias.data());
    }
    if (problem_.blocked.data != nullptr) exclude(scores, part(problem_.blocked));
    const int64_t begin = std::clamp<int64_t>(query - sequence_.before - key, 0, count);
    const int64_t end = std::clamp<int64_t>(query + sequence_.after + 1 - key, begin, count);
    const int64_t padded = ceil_div(count, kLanes) * kLanes;
    std::fill(scores, scores + begin, kExcluded);
    std::fill(scores + end, scores + padded, kExcluded);
    return padded;
  }

  const SequenceAttention& problem_;
  const AttendedSequence& sequence_;
  int64_t number_;
  int64_t key_head_;
  int64_t group_;
  int64_t first_;
  int64_t rows_;
  StackBuffers& own_ = on_core<StackBuffers>();
};

void run_sequence_attention(const SequenceAttention& problem) {
  const int64_t key_heads = problem.key.shape[1];
  const int64_t group = problem.query.shape[1] / key_heads;
  std::vector<int64_t> ends;  // Of each sequence's stacks.
  double work = 0;
  for (const AttendedSequence& sequence : problem.sequences) {
    const int64_t rows = sequence.queries * group;
    ends.push_back((ends.empty() ? 0 : ends.back()) + ceil_div(rows, kStackedRows));
    work += static_cast<double>(ceil_div(rows, 4)) * static_cast<double>(sequence.keys);
  }
  const int64_t stacks = ends.empty() ? 0 : ends.back();
  if (stacks == 0) return;
  const double cost =
      work * static_cast<double>(problem.query.shape[3]) / static_cast<double>(stacks);
  parallel_for(key_heads * stacks, static_cast<int64_t>(std::min<double>(cost, kGrain)),
               [&](int64_t begin, int64_t end) {
                 for (int64_t unit = begin; unit < end; ++unit) {
                   // From both ends in turn, since under a causal mask the later stacks have more
                   // to do.
                   const int64_t turn = unit % stacks;
                   const int64_t stack = turn % 2 == 0 ? turn / 2 : stacks - 1 - turn / 2;
                   const int64_t number = std::ranges::upper_bound(ends, stack) - ends.begin();
                   const int64_t first =
                       (stack - (number == 0 ? 0 : ends[number - 1])) * kStackedRows;
                   Stack(problem, number, unit / stacks, first).attend();
                 }
               });
}

const Provide kSequenceAttention(sequence_attention, run_sequence_attention);

}  // namespace
}  // namespace hostnpu::kernels
