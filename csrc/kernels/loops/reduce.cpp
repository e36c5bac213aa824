#include "kernels/reduce.h"

#include <vector>

#include "kernels/loops/folds.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/reduce_layout.h"
#include "kernels/loops/runs.h"

namespace hostnpu::kernels {
namespace {

using Strip = ReduceLayout::Strip;

// With too few strips to share among threads, the reduced elements are cut into parts as well.
// That depends on the shape alone, so the thread count never changes a result.
int64_t count_parts(const ReduceLayout& layout) {
  constexpr int64_t kEnoughTasks = 32;
  constexpr int64_t kShortestPart = 64;
  const int64_t length = layout.reduced.numel();
  return std::max<int64_t>(1, std::min({kEnoughTasks / layout.strips(), length / kShortestPart,
                                        length / ceil_div(kGrain, layout.width)}));
}

// Calls visit(offset, count, position) on the runs of the reduced elements in [begin, end).
template <class Visitor>
void for_each_reduced_run(const AxisGroup& reduced, int64_t begin, int64_t end,
                          const Visitor& visit) {
  if (begin == end) return;
  int64_t line = begin == 0 ? 0 : begin / reduced.length();
  int64_t column = begin - line * reduced.length();
  while (begin < end) {
    const int64_t count = std::min({kMaxRun, reduced.length() - column, end - begin});
    visit(reduced.line_start(line).in + column * reduced.step().in, count, begin);
    begin += count;
    column += count;
    if (column == reduced.length()) {
      column = 0;
      ++line;
    }
  }
}

template <class Fold>
void fold_strip(const Fold& fold, const ReduceLayout& layout, const Strip& strip, int64_t begin,
                int64_t end, RunReader<typename Fold::Element>& read,
                typename Fold::Total* totals) {
  const int64_t kept_step = layout.kept.step().in;
  const int64_t reduced_step = layout.reduced.step().in;
  std::fill_n(totals, strip.columns, Fold::kIdentity);
  if (layout.across) {
    typename Fold::Across across(fold, totals, strip.columns);
    for_each_reduced_run(layout.reduced, begin, end,
                         [&](int64_t offset, int64_t count, int64_t at) {
                           for (int64_t i = 0; i < count; ++i) {
                             const int64_t start = strip.start.in + offset + i * reduced_step;
                             across.take(read(start, strip.columns, kept_step), at + i);
                           }
                         });
    return across.flush();
  }
  for_each_reduced_run(layout.reduced, begin, end, [&](int64_t offset, int64_t count, int64_t at) {
    // Short runs that follow one another are converted together.
    const int64_t together = kept_step == count * reduced_step ? kMaxRun / count : 1;
    for (int64_t first = 0; first < strip.columns; first += together) {
      const int64_t runs = std::min(together, strip.columns - first);
      const auto* run =
          read(strip.start.in + offset + first * kept_step, runs * count, reduced_step);
      for (int64_t i = 0; i < runs; ++i) fold.along(totals[first + i], run + i * count, count, at);
    }
  });
}

template <class Fold>
void run_fold(const Reduce& problem, const Fold& fold) {
  using Total = typename Fold::Total;
  using Writer = RunWriter<typename Fold::Result>;
  const ReduceLayout layout(problem.input, problem.out);
  const int64_t parts = count_parts(layout);
  const int64_t length = layout.reduced.numel();
  const int64_t part_length = ceil_div(length, parts);
  const auto write = [&](Writer& writer, const Strip& strip, const Total* totals) {
    auto* results = writer.open(strip.start.out, layout.kept.step().out);
    for (int64_t i = 0; i < strip.columns; ++i) results[i] = fold.finish(totals[i]);
    writer.commit(strip.start.out, strip.columns, layout.kept.step().out);
  };

  // Bounded, whatever the size of the problem: see count_parts.
  std::vector<Total> partials(parts == 1 ? 0 : layout.strips() * parts * layout.width);
  parallel_for(layout.strips() * parts, layout.width * part_length / 2,
               [&](int64_t task, int64_t end) {
                 RunReader<typename Fold::Element> read(problem.input);
                 Writer writer(problem.out);
                 alignas(64) std::array<Total, ReduceLayout::kMaxWidth> totals;
                 for (; task < end; ++task) {
                   const Strip strip = layout.strip(task / parts);
                   const int64_t begin = task % parts * part_length;
                   fold_strip(fold, layout, strip, begin, std::min(begin + part_length, length),
                              read, totals.data());
                   if (parts == 1) {
                     write(writer, strip, totals.data());
                   } else {
                     std::copy_n(totals.data(), strip.columns, &partials[task * layout.width]);
                   }
                 }
               });
  if (parts == 1) return;

  Writer writer(problem.out);
  for (int64_t index = 0; index < layout.strips(); ++index) {
    const Strip strip = layout.strip(index);
    Total* totals = &partials[index * parts * layout.width];
    for (int64_t part = 1; part < parts; ++part) {
      const Total* later = totals + part * layout.width;
      for (int64_t i = 0; i < strip.columns; ++i) Fold::merge(totals[i], later[i]);
    }
    write(writer, strip, totals);
  }
}

template <class T>
void run_norm(const Reduce& problem) {
  using folds::Add, folds::Magnitude, folds::Values;
  const double order = problem.order;
  if (order == 0) return run_fold(problem, Values<T, Add, folds::IsNonzero>{});
  if (order == 1) return run_fold(problem, Values<T, Add, Magnitude>{});
  if (order == 2) return run_fold(problem, Values<T, Add, folds::Square>{.root = 2});
  if (!std::isinf(order)) {
    return run_fold(problem, Values<T, Add, folds::Power>{.root = order, .term = {order}});
  }
  if (order > 0) return run_fold(problem, Values<T, folds::Larger, Magnitude>{});
  run_fold(problem, Values<T, folds::Smaller, Magnitude>{});
}

// Calls visit.operator()<T>() with the type that elements of `dtype` are combined in.
template <class Visitor>
void with_element_type(DType dtype, const Visitor& visit) {
  if (compute_type(dtype) == DType::Float) return visit.template operator()<float>();
  if (dtype == DType::Double) return visit.template operator()<double>();
  visit.template operator()<int64_t>();
}

void run_reduce(const Reduce& problem) {
  using folds::Values;
  if (problem.out.numel() == 0) return;
  const int64_t length = problem.input.numel() / problem.out.numel();
  with_element_type(problem.dtype, [&]<class T>() {
    switch (problem.reduction) {
      case Reduction::Sum:
        return run_fold(problem, Values<T, folds::Add>{});
      case Reduction::Mean:
        return run_fold(problem, Values<T, folds::Add>{.divisor = static_cast<double>(length)});
      case Reduction::Max:
        return run_fold(problem, Values<T, folds::Larger>{});
      case Reduction::ArgMax:
        return run_fold(problem, folds::ArgMax<T>{});
      case Reduction::All:
        return run_fold(problem, Values<bool, folds::Smaller>{});
      case Reduction::Any:
        return run_fold(problem, Values<bool, folds::Larger>{});
      case Reduction::Norm:
        if constexpr (std::is_floating_point_v<T>) run_norm<T>(problem);
    }
  });
}

template <class T>
void scan_strip(const ReduceLayout& layout, const Strip& strip, RunReader<T>& read,
                RunWriter<T>& writer) {
  using Total = typename folds::Values<T, folds::Add>::Total;
  const Offsets kept = layout.kept.step();
  const Offsets scanned = layout.reduced.step();
  if (layout.across) {
    std::array<Total, ReduceLayout::kMaxWidth> totals;
    const int64_t columns = strip.columns;
    std::fill_n(totals.data(), columns, 0);
    for (int64_t row = 0; row < layout.reduced.length(); ++row) {
      const T* in = read(strip.start.in + row * scanned.in, columns, kept.in);
      const int64_t target = strip.start.out + row * scanned.out;
      T* out = writer.open(target, kept.out);
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i) out[i] = static_cast<T>(totals[i] += in[i]);
      writer.commit(target, columns, kept.out);
    }
    return;
  }
  for (int64_t column = 0; column < strip.columns; ++column) {
    Total carried = 0;
    for_each_run(layout.reduced.length(), [&](int64_t start, int64_t count) {
      const T* in = read(strip.start.in + column * kept.in + start * scanned.in, count, scanned.in);
      const int64_t target = strip.start.out + column * kept.out + start * scanned.out;
      T* out = writer.open(target, scanned.out);
      Total total = carried;
      for (int64_t i = 0; i < count; ++i) out[i] = static_cast<T>(total += in[i]);
      carried = total;
      writer.commit(target, count, scanned.out);
    });
  }
}

void run_cumsum(const View& out, const View& input, int axis) {
  if (out.numel() == 0) return;
  const ReduceLayout layout(input, out, axis);
  with_element_type(out.dtype, [&]<class T>() {
    const int64_t cost = 2 * layout.width * layout.reduced.length();
    parallel_for(layout.strips(), cost, [&](int64_t index, int64_t end) {
      RunReader<T> read(input);
      RunWriter<T> writer(out);
      for (; index < end; ++index) scan_strip(layout, layout.strip(index), read, writer);
    });
  });
}

const Provide kReduce(reduce, run_reduce);
const Provide kCumsum(cumsum, run_cumsum);

}  // namespace
}  // namespace hostnpu::kernels
