// What each reduction does with its elements. A fold reads `Element`s into a `Total` per output:
//
//   along(total, run, count, position)     takes a run of one output's elements
//   Across                                 takes runs with one element for each of many outputs
//   merge(total, later)                    joins the totals of two parts
//   finish(total)                          gives the `Result`
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/loops/packet.h"
#include "kernels/loops/reduce_layout.h"
#include "kernels/loops/types.h"

namespace hostnpu::kernels::folds {

template <class T>
inline constexpr T kHighest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                          : std::numeric_limits<T>::max();
template <class T>
inline constexpr T kLowest = std::is_floating_point_v<T> ? -std::numeric_limits<T>::infinity()
                                                         : std::numeric_limits<T>::min();

// The two halves of a rule, each for single values and for vectors. First, how terms combine.
struct Add {
  template <class T>
  static constexpr T kIdentity = 0;
  template <class V>
  V operator()(V a, V b) const {
    return a + b;
  }
};

// In both of these, NaN wins.
struct Larger {
  template <class T>
  static constexpr T kIdentity = kLowest<T>;
  template <class V>
  V operator()(V a, V b) const {
    const V larger = b > a ? b : a;
    return b != b ? b : larger;
  }
};

struct Smaller {
  template <class T>
  static constexpr T kIdentity = kHighest<T>;
  template <class V>
  V operator()(V a, V b) const {
    const V smaller = b < a ? b : a;
    return b != b ? b : smaller;
  }
};

// Second, the term that an element gives.
struct Itself {
  template <class V>
  V operator()(V x) const {
    return x;
  }
};

struct Magnitude {
  template <class V>
  V operator()(V x) const {
    return x > 0 ? x : 0 - x;
  }
};

struct Square {
  template <class V>
  V operator()(V x) const {
    return x * x;
  }
};

struct IsNonzero {
  template <class V>
  V operator()(V x) const {
    return x != 0 ? V{} + 1 : V{};
  }
};

struct Power {
  double order;

  template <class V>
  V operator()(V x) const {
    if constexpr (std::is_arithmetic_v<V>) {
      return std::pow(std::abs(x), static_cast<V>(order));
    } else {
      for (size_t lane = 0; lane < sizeof(x) / sizeof(x[0]); ++lane) x[lane] = (*this)(+x[lane]);
      return x;
    }
  }
};

template <class T, size_t kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using)
};

template <class T, class V, class Combine>
T combine_lanes(V vector, Combine combine) {
  if constexpr (sizeof(V) == 2 * sizeof(T)) {
    return combine(T{vector[0]}, T{vector[1]});
  } else {
    typename VectorOf<T, sizeof(V) / 2>::Type halves[2];
    std::memcpy(halves, &vector, sizeof(V));
    return combine_lanes<T>(combine(halves[0], halves[1]), combine);
  }
}

template <class T, class Combine, class Term>
[[gnu::always_inline]] inline T combine_run(const T* run, int64_t count, Combine combine,
                                            Term term) {
  using V = typename VectorOf<T, sizeof(Packet)>::Type;
  constexpr int64_t kWidth = sizeof(V) / sizeof(T);
  constexpr T kIdentity = Combine::template kIdentity<T>;
  const auto terms_at = [&](int64_t i) {
    V values;
    std::memcpy(&values, run + i, sizeof(V));
    return term(values);
  };
  V a = V{} + kIdentity;
  int64_t i = 0;
  if (count >= 4 * kWidth) {
    V b = a;
    V c = a;
    V d = a;
    for (; i + 4 * kWidth <= count; i += 4 * kWidth) {
      a = combine(a, terms_at(i));
      b = combine(b, terms_at(i + kWidth));
      c = combine(c, terms_at(i + 2 * kWidth));
      d = combine(d, terms_at(i + 3 * kWidth));
    }
    a = combine(combine(a, b), combine(c, d));
  }
  for (; i + kWidth <= count; i += kWidth) a = combine(a, terms_at(i));
  if constexpr (std::is_same_v<T, float>) {
    if (i < count) {
      const V tail = term(V(load_part(run + i, count - i)));
      const Packet lanes = Eigen::internal::plset<Packet>(0);
      a = lanes < static_cast<float>(count - i) ? combine(a, tail) : a;
    }
    return combine_lanes<T>(a, combine);
  } else {
    T result = combine_lanes<T>(a, combine);
    for (; i < count; ++i) result = combine(result, term(run[i]));
    return result;
  }
}

// Combines the terms of a short stretch in the element type, and the stretches in a wider one, so
// that the error of a float32 sum does not grow with its length.
template <class T, class Combine, class Term = Itself>
struct Values {
  using Element = T;
  using Result = T;
  using Value = Stored<T>;
  using Total = std::conditional_t<std::is_same_v<T, float>, double, Value>;
  static constexpr Total kIdentity = Combine::template kIdentity<Total>;

  double divisor = 1;
  double root = 1;
  Term term{};

  void along(Total& total, const Value* run, int64_t count, int64_t /*position*/) const {
    merge(total, combine_run(run, count, Combine{}, term));
  }

  class Across {
   public:
    Across(const Values& fold, Total* totals, int64_t columns)
        : term_(fold.term), totals_(totals), columns_(columns) {
      std::fill_n(recent_.data(), columns, Combine::template kIdentity<Value>);
    }

    void take(const Value* run, int64_t position) {
      const int64_t columns = columns_;
      Value* recent = recent_.data();
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i) recent[i] = Combine{}(recent[i], term_(run[i]));
      if (position % kStretch == kStretch - 1) flush();
    }

    void flush() {
      const int64_t columns = columns_;
      Total* totals = totals_;
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i) {
        merge(totals[i], recent_[i]);
        recent_[i] = Combine::template kIdentity<Value>;
      }
    }

   private:
    static constexpr int64_t kStretch = 32;

    Term term_;
    Total* totals_;
    int64_t columns_;
    alignas(64) std::array<Value, ReduceLayout::kMaxWidth> recent_;
  };

  static void merge(Total& total, Total later) { total = Combine{}(total, later); }

  Value finish(Total total) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (divisor != 1) total /= divisor;
      return static_cast<T>(root == 1   ? total
                            : root == 2 ? std::sqrt(total)
                                        : std::pow(total, 1 / root));
    } else {
      return static_cast<T>(total);
    }
  }
};

// The position of the first largest element, or of the first NaN.
template <class T>
struct ArgMax {
  using Element = T;
  using Result = int64_t;
  struct Total {
    T value;
    int64_t position;
  };
  static constexpr Total kIdentity{kLowest<T>, 0};

  static bool beats(T later, T best) { return !(later <= best) & (best == best); }

  void along(Total& total, const T* run, int64_t count, int64_t position) const {
    const T largest = combine_run(run, count, Larger{}, Itself{});
    if (!beats(largest, total.value)) return;
    const T* first = std::find_if(
        run, run + count, [&](T x) { return !(x < largest) && (x != x || largest == largest); });
    total = {largest, position + (first - run)};
  }

  class Across {
   public:
    Across(const ArgMax& /*fold*/, Total* totals, int64_t columns)
        : totals_(totals), columns_(columns) {
      std::fill_n(values_.data(), columns, kIdentity.value);
      std::fill_n(positions_.data(), columns, kIdentity.position);
    }

    void take(const T* run, int64_t position) {
      const int64_t columns = columns_;
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i) {
        const T value = run[i];
        const T best = values_[i];
        const int64_t best_position = positions_[i];
        positions_[i] = beats(value, best) ? position : best_position;
        values_[i] = beats(value, best) ? value : best;
      }
    }

    void flush() {
      for (int64_t i = 0; i < columns_; ++i) merge(totals_[i], {values_[i], positions_[i]});
    }

   private:
    Total* totals_;
    int64_t columns_;
    alignas(64) std::array<T, ReduceLayout::kMaxWidth> values_;
    alignas(64) std::array<int64_t, ReduceLayout::kMaxWidth> positions_;
  };

  static void merge(Total& total, Total later) {
    if (beats(later.value, total.value)) total = later;
  }

  int64_t finish(Total total) const { return total.position; }
};

}  // namespace hostnpu::kernels::folds
