// The negative log-likelihood loss. A label that is neither a class nor ignored is a fault.
#pragma once

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// The numbers are those of the operators' `reduction`.
enum class LossReduction : uint8_t { None, Mean, Sum };

struct Labels {
  View target;  // Contiguous int64, one for each sample.
  View weight;  // One for each class.
  int64_t ignore_index;
  LossReduction reduction;
};

// `scores` is [samples, classes]. `loss` has one axis: of the samples, or of size 1 if reduced.
inline constinit Kernel<void(const View& loss, const View& total_weight, const View& scores,
                             const Labels& labels)>
    nll_loss{"nll_loss"};

// `grad_scores` is contiguous, and `grad_loss` has one element for each sample.
inline constinit Kernel<void(const View& grad_scores, const View& grad_loss,
                             const View& total_weight, const Labels& labels)>
    nll_loss_backward{"nll_loss_backward"};

}  // namespace hostnpu::kernels
