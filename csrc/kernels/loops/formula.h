// Turns a function of single elements into the loops of a named elementwise formula:
//
//   const Define kMul("mul", types::kBase, []<class T>(T a, T b) -> T { return a * b; });
//
// The parameter and result types of each instantiation say what the loop reads and writes.
#pragma once

#include <string_view>
#include <utility>

#include "kernels/elementwise.h"
#include "kernels/loops/types.h"

namespace hostnpu::kernels {

template <class Function, class Result, class... In>
struct ElementLoop {
  static void run(void* out, const void* const* inputs, int64_t count) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      apply(count, static_cast<Stored<Result>*>(out),
            static_cast<const Stored<In>*>(inputs[kIndex])...);
    }(std::index_sequence_for<In...>{});
  }

  static void apply(int64_t count, Stored<Result>* out, const Stored<In>*... inputs) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) out[i] = Function{}(static_cast<In>(inputs[i])...);
  }
};

class Define {
 public:
  template <class... T, class Function>
  Define(std::string_view name, Types<T...> /*types*/, Function /*function*/) {
    (add(kDTypeOf<T>, loop_of(&Function::template operator()<T>)), ...);
    provide_symbol(name, &formula_);
  }

  // One loop for FLOAT, which also serves the half types.
  Define(std::string_view name, const Loop& loop) {
    add(DType::Float, loop);
    provide_symbol(name, &formula_);
  }

 private:
  template <class Function, class Result, class... In>
  static Loop loop_of(Result (Function::* /*call*/)(In...) const) {
    return {ElementLoop<Function, Result, In...>::run, kDTypeOf<Result>, {kDTypeOf<In>...}};
  }

  void add(DType compute, const Loop& loop) { formula_[static_cast<int>(compute)] = loop; }

  Formula formula_;
};

}  // namespace hostnpu::kernels
